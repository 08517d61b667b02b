//! Takes the human's words out of the wrappers that clients put around and beside them.

use std::borrow::Cow;
use std::collections::HashMap;

memd_core::patterns! {
    WRAPPER = r#"<(system-reminder|task-notification|local-command-[a-z]+|bash-std(?:out|err)|ide_[a-z_]+|command-message|pasted_content|user-prompt-submit-hook|session-start-hook|post-tool-use-hook|teammate-message|system_instruction|memd-notes|hook_context|session_context|loaded_context|state_snapshot|environment_context|turn_aborted)( [^<>]*)?>"#;
        CLOSER = r"</[^<>]+>";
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
    if !WRAPPER.is_match(text) {
        return Cow::Borrowed(text);
    }
    // Found once, since a search from each tag would take minutes where many are unclosed.
    let mut ends: HashMap<&str, Vec<usize>> = HashMap::new();
    CLOSER.regex().find_iter(text).for_each(|closer| ends.entry(closer.as_str()).or_default().push(closer.end()));
    let (mut kept, mut rest) = (String::new(), text);
    while let Some(open) = WRAPPER.captures(rest) {
        let (before, inside) = (&rest[..open.get_match().start()], &rest[open.get_match().end()..]);
        // A paste's closing tag repeats its id, so a tag inside the paste cannot end it.
        let closers =
            [format!("</{}{}>", &open[1], open.get(2).map_or("", |id| id.as_str())), format!("</{}>", &open[1])];
        let next = |ends: &Vec<usize>| ends.get(ends.partition_point(|end| *end <= text.len() - inside.len())).copied();
        let stands_alone = (before.is_empty() || before.ends_with('\n')) && !inside.starts_with(' ');
        match closers.iter().find_map(|closer| next(ends.get(closer.as_str())?)) {
            Some(end) => (kept, rest) = (kept + before, &text[end..]),
            None if stands_alone => (kept, rest) = (kept + before, ""),
            // The human is talking about the tag.
            None => (kept, rest) = (kept + before + &open[0], inside),
        }
    }
    Cow::Owned(kept + rest)
}

#[cfg(test)]
mod tests {
    use super::human_words;

    #[test]
    fn a_tag_that_is_talked_about_stays_and_a_wrapper_goes() {
        let many = "see <memd-notes> a ".repeat(20_000);
        for said in ["<system-reminder> tags show up in my logs", many.trim()] {
            assert_eq!(human_words(said), said);
        }
        let wrapped = "<memd-notes>a</memd-notes>one <memd-notes>b</memd-notes>two\n<system-reminder>\ncut off";
        assert_eq!(human_words(wrapped), "one two");
    }
}
