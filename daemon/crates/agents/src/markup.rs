//! Takes the human's words out of the wrappers that clients put around and beside them.

use std::borrow::Cow;

memd_core::patterns! {
    WRAPPER = r#"<(system-reminder|task-notification|local-command-[a-z]+|bash-std(?:out|err)|ide_[a-z_]+|command-message|pasted_content|user-prompt-submit-hook|session-start-hook|post-tool-use-hook|teammate-message|system_instruction|memd-notes|hook_context|session_context|loaded_context|state_snapshot|environment_context|turn_aborted)( [^<>]*)?>"#;
    COMMAND = r"(?s)^<command-name>/?([^<]*)</command-name>\s*(?:<command-args>(.*)</command-args>)?";
    SHELL = r"(?s)^<bash-input>(.*)</bash-input>$";
    KEPT = r"(?s)<user-memory-input>(.*)</user-memory-input>";
}

/// Notices that the client writes in the user's name.
const NOTICES: [&str; 6] = [
    "[Request interrupted",
    "Operation stopped by hook",
    "Stop hook feedback:",
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
    "Unknown slash command:",
];

/// What the human typed, which may be nothing.
pub fn human_words(text: &str) -> String {
    let bare = without_wrappers(text);
    let bare = bare.trim();
    if NOTICES.iter().any(|notice| bare.starts_with(notice)) {
        String::new()
    } else if let Some(command) = COMMAND.captures(bare) {
        let arguments = command.get(2).map_or("", |arguments| arguments.as_str().trim());
        if arguments.is_empty() { String::new() } else { format!("/{} {arguments}", &command[1]) }
    } else if let Some(shell) = SHELL.captures(bare) {
        format!("! {}", &shell[1])
    } else {
        KEPT.replace(bare, "Remember: $1").into_owned()
    }
}

fn without_wrappers(text: &str) -> Cow<'_, str> {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some(open) = WRAPPER.captures(rest) {
        let (before, inside) = (&rest[..open.get_match().start()], &rest[open.get_match().end()..]);
        // A paste's closing tag repeats its id, so a tag inside the paste cannot end it.
        let closers =
            [format!("</{}{}>", &open[1], open.get(2).map_or("", |id| id.as_str())), format!("</{}>", &open[1])];
        match closers.iter().find_map(|closer| Some(inside.find(closer)? + closer.len())) {
            Some(end) => (kept, rest) = (kept + before, &inside[end..]),
            None if before.is_empty() || before.ends_with('\n') => (kept, rest) = (kept + before, ""),
            // The human is talking about the tag.
            None => (kept, rest) = (kept + before + &open[0], inside),
        }
    }
    if rest.len() == text.len() { Cow::Borrowed(text) } else { Cow::Owned(kept + rest) }
}
