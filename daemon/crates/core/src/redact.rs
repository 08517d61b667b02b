//! Removes secrets and `<private>` text. Every string passes through here before it is stored.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::{LazyLock, OnceLock};

use regex::{Captures, Regex};

/// What stands where a secret was.
pub const MARK: &str = "[redacted]";

/// Secrets that are known by their shape. Where there is a group, it is the secret.
const SHAPES: [&str; 9] = [
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|\z)",
    r"(?x-u) \b (?: sk-[A-Za-z0-9_-]{20,} | [sr]k_(?:live|test)_[A-Za-z0-9]{10,} | whsec_[A-Za-z0-9+/=]{16,}
        | gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | glpat-[\w.-]{16,} | xox[a-z]-[\w-]{10,} | xapp-[\w-]{10,}
        | (?:AKIA|ASIA)[A-Z0-9]{16} | LTAI[A-Za-z0-9]{12,} | AKID[A-Za-z0-9]{28,} | AIza[\w-]{30,} | ya29\.[\w.-]{20,}
        | GOCSPX-[\w-]{20,} | (?:hf|npm|gsk|r8|shpat|sbp|lin_api|dop_v1|ntn)_[A-Za-z0-9]{28,} | pypi-[\w-]{40,}
        | xai-[A-Za-z0-9]{30,} | hvs\.[\w-]{20,} | SG\.[\w-]{16,}\.[\w-]{16,} | AGE-SECRET-KEY-1[A-Z0-9]{50,}
        | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]* | [0-9]{8,10}:AA[\w-]{30,} )",
    r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks|/bot/v2/hook)/([A-Za-z0-9/_-]{20,})",
    r#"://[^\s/:@"']*:([^\s/"']+)@"#,
    r#"(?i-u)authorization["']?: *["']?(?:bearer|basic|token) +([\w.~+/=-]{8,})"#,
    r"(?-u)\bcurl [ -~]*?(?:-u|--user) +['\x22]?[\w.@-]+:([!#-&(-~]+)",
    r"(?-u)\bmysql\w* (?:[ -~]*? )?-p([!-~]{4,})",
    r"(?-u)\bsshpass +-p *([!-~]{4,})",
    r"(?-u)AccountKey=([\w+/=]{20,})",
];

/// A value that follows a telling name. Code has many of these, so the value must look like a secret.
const NAMED_VALUE: &str = r#"(?x)
    (?P<name> (?i-u: pass(?:word|wd|phrase) | _pass | _?pwd | secret | token | credentials? | bearer
        | (?:api|access|secret|private|signing|encryption|license|auth|master|app)[\ _-]?key | _key | cookie ) (?-u:_[A-Z][A-Z_]*)?
        | 密码 | 口令 | 密钥 | 秘钥 | 令牌 )
    (?P<link> ["']?\ *(?:=>|:=|[:=：])\ * | \ (?:(?:for|of|to|on)\ (?:[A-Za-z0-9.-]+\ ){1,4})?(?:is\ now|is|was|to):?\ | \ *(?:是|为|改成|改为)[:：]?\ * | \ ? )
    (?: "(?P<double>[^"\n]{4,200})" | '(?P<single>[^'\n]{4,200})' | `?(?P<bare>[!\#-&*+\--:<-_a-z|~]{4,}) )"#;

/// An unclosed tag hides the rest: when in doubt, the user wanted it private.
const PRIVATE_TAG: &str = r"(?i-u)<(/?)private>";

crate::patterns! {
    NAMED = NAMED_VALUE;
    PRIVATE = PRIVATE_TAG;
    /// Most text has nothing to redact, and one pass tells so.
    ANY = format!("(?:{})", [&SHAPES[..], &[NAMED_VALUE, PRIVATE_TAG]].concat().join(")|(?:"));
    NAMES_SOMETHING = r"^(?:[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|[A-Za-z_]+(?:(?:\.|::)[A-Za-z_]+)+|(?:~|\.{0,2})/[a-z._][a-z0-9._/-]*|https?://.*|\d{4}-\d\d-\d\d|1[Pp]assword|(?i:string|null|none|true|false|undefined|required|password))$";
    PLACEHOLDER = r"^(\$[A-Z_][A-Z0-9_]*$|\$[a-z_]+$|\$[{(]|\$$|[<{\[]|%\w+%$|%s$)";
}

static EACH_SHAPE: LazyLock<[Regex; 9]> = LazyLock::new(|| SHAPES.map(crate::pattern::compile));

/// The user's own patterns. They hold for the whole process, so that no caller can leave them out.
static EXTRA: OnceLock<Vec<Regex>> = OnceLock::new();

/// Sets the user's own patterns, once, before anything is read. Where one has groups, the last is the secret.
pub fn also_redact(patterns: &[Regex]) {
    EXTRA.get_or_init(|| patterns.to_vec());
}

/// The text without secrets and private parts.
pub fn redact(text: &str) -> Cow<'_, str> {
    let extra = EXTRA.get().map_or(&[][..], Vec::as_slice);
    if !ANY.is_match(text) && !extra.iter().any(|pattern| pattern.is_match(text)) {
        return Cow::Borrowed(text);
    }
    let mut text = drop_private(text);
    for shape in EACH_SHAPE.iter().chain(extra) {
        text = shape.replace_all(&text, |found: &Captures| mask(found, found.get(found.len() - 1))).into_owned();
    }
    Cow::Owned(mask_named(&text))
}

/// The redacted text with each line where it was. A line inside a secret of several lines is only a mark.
pub fn by_line(text: &str) -> Cow<'_, str> {
    let whole = redact(text);
    if whole == text {
        return Cow::Borrowed(text);
    }
    let kept: HashSet<&str> = whole.lines().collect();
    let line = |line: &str| {
        let words = line.trim_end_matches(['\r', '\n']);
        let redacted = redact(words);
        let is_kept = words.trim().is_empty() || kept.contains(redacted.as_ref());
        format!("{}{}", if is_kept { &redacted } else { MARK }, &line[words.len()..])
    };
    Cow::Owned(text.split_inclusive('\n').map(line).collect())
}

/// Whether redaction took something out of this text.
pub fn was_redacted(text: &str) -> bool {
    text.contains(MARK)
}

fn drop_private(text: &str) -> String {
    let (mut kept, mut depth, mut from) = (String::new(), 0_usize, 0);
    for tag in PRIVATE.regex().captures_iter(text) {
        let span = tag.get_match().range();
        if depth == 0 {
            kept.push_str(&text[from..span.start]);
        }
        depth = if tag[1].is_empty() { depth + 1 } else { depth.saturating_sub(1) };
        from = span.end;
    }
    if depth == 0 {
        kept.push_str(&text[from..]);
    }
    kept
}

fn mask(found: &Captures, secret: Option<regex::Match>) -> String {
    let whole = found.get_match();
    match secret.filter(|secret| !is_placeholder(secret.as_str())) {
        Some(secret) => {
            let (start, end) = (secret.start() - whole.start(), secret.end() - whole.start());
            format!("{}{MARK}{}", &whole.as_str()[..start], &whole.as_str()[end..])
        }
        None => whole.as_str().to_owned(),
    }
}

fn mask_named(text: &str) -> String {
    let (mut kept, mut copied, mut from) = (String::new(), 0, 0);
    while let Some(found) = NAMED.regex().captures_at(text, from) {
        // Another name may start inside this match, as in "secret token=…", so look again just past its start.
        from = text.ceil_char_boundary(found.get_match().start() + 1);
        let Some(value) = ["double", "single", "bare"].into_iter().find_map(|group| found.name(group)) else {
            continue;
        };
        let quoted = found.name("bare").is_none();
        let secret = if quoted { value.as_str() } else { value.as_str().trim_end_matches(['.', ':', '?']) };
        let is_call = !quoted && text[value.end()..].starts_with('(');
        if !is_call && looks_secret(&found["name"], &found["link"], secret, quoted) {
            kept.push_str(&text[copied..value.start()]);
            kept.push_str(MARK);
            copied = value.start() + secret.len();
            from = copied;
        }
    }
    kept + &text[copied..]
}

fn is_placeholder(value: &str) -> bool {
    PLACEHOLDER.is_match(value) || value.chars().all(|c| matches!(c, '*' | 'x' | 'X' | '.'))
}

fn looks_secret(name: &str, link: &str, value: &str, quoted: bool) -> bool {
    if is_placeholder(value) || NAMES_SOMETHING.is_match(value) {
        return false;
    }
    let is_password = ["pass", "pwd"].iter().any(|word| name.to_lowercase().contains(word)) && name != "PWD"
        || matches!(name, "密码" | "口令");
    let has_digit = value.bytes().any(|b| b.is_ascii_digit());
    let has_letter = value.bytes().any(|b| b.is_ascii_alphabetic());
    let has_symbol = value.contains(['!', '@', '#', '$', '%', '^', '&', '*']);
    let is_assigned = link.contains([':', '=', '：']);
    let is_variable = link == "=" && name.bytes().all(|b| !b.is_ascii_lowercase());
    match (is_password, link.trim().is_empty()) {
        _ if link.is_empty() && name.is_ascii() => false,
        (true, false) => has_digit || has_symbol || quoted || link == "=" || (is_assigned && value.len() >= 12),
        (true, true) => value.len() >= 6 && has_letter && (has_digit || has_symbol) && !value.contains(' '),
        (false, _) if value.contains(' ') => false,
        (false, false) if is_assigned => {
            (value.len() >= 8 && has_digit && has_letter) || (value.len() >= 16 && (quoted || is_variable))
        }
        (false, _) => value.len() >= 16 && has_digit && has_letter,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_their_surroundings_stay() {
        let token = format!("ghp_{}", "a1B2".repeat(9));
        for (text, expected) in [
            (format!("use {token} for CI"), "use [redacted] for CI"),
            (format!("令牌{token}别外传"), "令牌[redacted]别外传"),
            ("postgres://app:p@ss@db/shop".into(), "postgres://app:[redacted]@db/shop"),
            (
                "SECRET_KEY_BASE=9f8e7d6c5b4a DB_PASSWORD_PROD=$uperS3cret".into(),
                "SECRET_KEY_BASE=[redacted] DB_PASSWORD_PROD=[redacted]",
            ),
            ("postgres://app:%40dmin123@db 密码Xk29fmq1".into(), "postgres://app:[redacted]@db 密码[redacted]"),
            ("export DB_PASSWORD=hunter".into(), "export DB_PASSWORD=[redacted]"),
            (r#"{"api_key": "9f8e7d6c5b4a"}"#.into(), r#"{"api_key": "[redacted]"}"#),
            ("the password for the staging db is Tr0ub4dor.".into(), "the password for the staging db is [redacted]."),
            ("the secret token=abc123def456".into(), "the secret [redacted]"),
            ("数据库密码是 Xk29fmq1，别提交".into(), "数据库密码是 [redacted]，别提交"),
            ("-H 'Authorization: Basic dXNlcjpwYXNz'".into(), "-H 'Authorization: Basic [redacted]'"),
            ("mysql -u root -ps3cret shop".into(), "mysql -u root -p[redacted] shop"),
            ("a\n-----BEGIN RSA PRIVATE KEY-----\nMIIE\ncut off".into(), "a\n[redacted]"),
        ] {
            assert_eq!(redact(&text), expected);
        }
    }

    #[test]
    fn talk_about_secrets_stays() {
        for text in [
            "The password is required, and the token expires after 3600 seconds.",
            "token = lexer.next_token(); max_tokens=4096",
            "API_KEY=$STRIPE_KEY and password: string",
            "The API key is STRIPE_LIVE_KEY_V2, the password is in 1Password.",
            "commit 3f786850e387550fdab836ed7e6dc881de23001b in task-runner-with-a-long-name",
            "https://example.com:8443/users/@me",
        ] {
            assert_eq!(redact(text), text);
        }
    }

    #[test]
    fn private_text_is_dropped_however_it_is_tagged() {
        assert_eq!(redact("a <private>b\nc</private>d <PRIVATE>e</Private>f"), "a d f");
        assert_eq!(redact("a <private>b <private>c</private> d</private>e"), "a e");
        assert_eq!(redact("a <private>never closed"), "a ");
    }
}
