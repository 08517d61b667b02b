//! Tells the human's own sentences from the logs, code and documents pasted among them.

use super::wording::{negates, straightened, without_task};
use crate::quoted::quoted_spans;

#[derive(Clone, Debug, PartialEq)]
pub struct Sentence {
    pub text: String,
    /// It is an item of a list that means nothing, or the opposite, without this line above it.
    pub heading: Option<String>,
    /// It is an item of a list under "remember these:".
    pub is_requested: bool,
    /// It lies in a long or formatted message, most of which is probably pasted.
    pub is_in_document: bool,
    /// Its message is a few lines that were plainly typed.
    pub is_in_short_message: bool,
    pub is_whole_message: bool,
}

/// People type less than this. The median turn has 14 words.
const LONGEST_TYPED: usize = 900;
const SHORT: usize = 320;
const LONGEST_SENTENCE: usize = 600;
const LONGEST_HEADING: usize = 120;

crate::patterns! {
    MACHINE_LINE = r"(?x) ^(?: \ {4} | \t | \s*(?:[>$❯➜|{}\[\]<+@%⏺⎿│●•]|//|/\*|\#|---|===|at\ \S+\(|[0-9]{2}:[0-9]{2}:[0-9]{2}|[0-9]{4}-[0-9]{2}-[0-9]{2}[T\ ][0-9]{2}:) )
        | \b(?:WARN|WARNING|ERROR|INFO|DEBUG|FATAL|TRACE|Traceback|npm\ ERR)\b | ^\s*(?i:error|warning|fatal|panic|hint|help)(?:\[\w+\])?: | \.[a-z]{1,4}:[0-9]+ | [;{}]\s*$ | ^!\ ";
    /// What follows was written by someone else.
    INTRODUCES_PASTE = r"(?i)(\b(log|logs|output|error|errors|trace|review|comment|comments|feedback|says?|said|wrote|message|email|ticket|issue|docs?|readme|text|following|translate|summari[sz]e|proofread|rewrite|findings|look|from \w+)\b[^:]{0,30}|日志|报错|输出|如下|写着|写道|说|翻译[^：]{0,10}|内容)[:：]\s*$";
    INTRODUCES_RULES = r"(?i)(\b(remember|keep in mind|for future reference|from now on|ground rules|house rules|conventions)\b[^:?]{0,40}|(记住|记一下|约定|规矩)[^：？]{0,12})[:：]\s*$";
        /// A heading that only says that rules follow.
    BARE_HEADING = r"(?ix)^(?: \W
        | \b(?:ok|okay|also|and|so|please|can|you|here|here's|are|is|a|few|some|couple|two|three|more|of|the|these|this|that|following|our|my|things?|facts|points|notes|to|all|about|follow|important|project|repo|codebase|team|coding|remember|keep|in|mind|for|future|reference|from|now|on|ground|house|rules|conventions)\b
        | 记住|记一下|约定|规矩|以下|下面|如下|项目|团队|内容|事项|[请你帮我们的这那几些两三点条个件事是有一好] )+$";
    /// What follows is the human's own, even if it holds a colon or looks like a log.
    OPENS_EXPLICITLY = r"(?i)^((please )?remember(:|,| that\b| these\b)|from now on\b|never\b|always\b|don['’]?t\b|do not\b|请?记住[：:，]|以后|今后)";
    DOCUMENT = r"(?m)^(#{1,4} |\s*([-*]|[0-9]+\.) \*\*|\*\*[^*]+\*\*|(Low|Medium|High) Severity)";
    LIST_MARK = r"^\s*(?:[-*]\s+|[0-9]{1,2}[.)]\s+|[0-9]{1,2}、)";
    COMMAND = r"^/[a-z][a-z0-9:_-]*\s+";
    SENTENCE_END = r"[.!?]+\s+|[。！？]+|\.{2,}";
    ABBREVIATION = r"(?i)\b(e\.g|i\.e|etc|vs|dr|mr|mrs|ms|approx|incl)$";
}

/// What the lines under a heading are.
#[derive(Clone, Copy, PartialEq)]
enum Under<'a> {
    Nothing,
    Paste,
    Rules,
    ItemsOf(&'a str),
}

fn introduced<'a>(line: &'a str, is_before_list: bool) -> Under<'a> {
    let (names_rules, names_paste) = (INTRODUCES_RULES.is_match(line), INTRODUCES_PASTE.is_match(line));
    let is_heading = is_before_list && line.ends_with([':', '：']) && line.len() <= LONGEST_HEADING;
    if names_rules && BARE_HEADING.is_match(line) {
        Under::Rules
    } else if is_heading && (OPENS_EXPLICITLY.is_match(line) || !names_paste && (names_rules || negates(line))) {
        Under::ItemsOf(line)
    } else if names_paste || line.ends_with([':', '：']) && negates(line) && is_before_list {
        Under::Paste
    } else {
        Under::Nothing
    }
}

/// The line up to where a paste begins in it.
fn own_part(line: &str) -> &str {
    let first = || split(line).first().map_or(0, |first| first.len());
    let sure = if OPENS_EXPLICITLY.is_match(line) { first() } else { 0 };
    let paste = line
        .match_indices([':', '：'])
        .map(|(at, mark)| at + mark.len())
        .find(|end| *end > sure && INTRODUCES_PASTE.is_match(&line[..*end]) && !line[*end..].starts_with("//"));
    let line = &line[..paste.unwrap_or(line.len())];
    if MACHINE_LINE.is_match(&line[sure..]) { &line[..sure] } else { line }
}

pub fn own_sentences(said: &str) -> Vec<Sentence> {
    let said = COMMAND.replace(said.trim(), "");
    let is_document = said.chars().count() > LONGEST_TYPED || DOCUMENT.is_match(&said);
    let (mut sentences, mut in_fence, mut under) = (Vec::new(), false, Under::Nothing);
    let lines: Vec<_> = said.lines().map(|line| line.trim_end_matches(['\\', ' '])).collect();
    let is_in_short_message =
        lines.len() <= 3 && said.chars().count() <= SHORT && !lines.iter().any(|line| MACHINE_LINE.is_match(line));
    for (number, line) in lines.iter().copied().enumerate() {
        let fences = line.matches("```").count();
        in_fence ^= fences % 2 == 1;
        // A paste has no marked end, so only a last paragraph of its own is the human's again.
        let is_afterword = number + 1 == lines.len() && number > 2 && lines[number - 1].is_empty() && !is_document;
        if in_fence || fences > 0 || line.is_empty() || under == Under::Paste && !is_afterword {
            continue;
        }
        let is_item = LIST_MARK.is_match(line);
        let next = lines[number + 1..].iter().find(|next| !next.is_empty());
        let above = under;
        under = match introduced(line, next.is_some_and(|next| LIST_MARK.is_match(next))) {
            Under::Nothing if is_item && above != Under::Paste => above,
            heading @ (Under::Rules | Under::ItemsOf(_)) => {
                under = heading;
                continue;
            }
            other => other,
        };
        let (is_requested, heading) = match above {
            Under::ItemsOf(heading) if is_item => (false, Some(heading)),
            _ => (above == Under::Rules, None),
        };
        let is_edge = (number == 0 || number + 1 == lines.len()) && !is_item && line.len() < 400;
        if is_document && !is_edge && !is_requested {
            continue;
        }
        let own = LIST_MARK.replace(own_part(line), "");
        sentences.extend(split(&own).into_iter().filter(|text| text.len() <= LONGEST_SENTENCE).map(|text| Sentence {
            text: text.to_owned(),
            heading: heading.map(String::from),
            is_requested,
            is_in_document: is_document && !is_requested,
            is_in_short_message,
            is_whole_message: text.len() == said.len(),
        }));
    }
    sentences
}

impl Sentence {
    /// What of it could become a memory.
    pub fn rule(&self) -> String {
        match &self.heading {
            Some(heading) => straightened(&format!("{} {}", split(heading).last().unwrap_or(&""), self.text)),
            None => without_task(&straightened(&self.text)).to_owned(),
        }
    }
}

/// Splits a line into sentences, never inside a quotation.
pub fn split(line: &str) -> Vec<&str> {
    let quoted = quoted_spans(line);
    let (mut sentences, mut start) = (Vec::new(), 0);
    for end in SENTENCE_END.regex().find_iter(line) {
        let is_path = line[end.end()..].starts_with('/');
        if !is_path
            && !quoted.iter().any(|span| span.contains(&end.start()))
            && !ABBREVIATION.is_match(&line[..end.start()])
        {
            sentences.push(line[start..end.end()].trim());
            start = end.end();
        }
    }
    sentences.push(line[start..].trim());
    sentences.retain(|sentence| !sentence.is_empty());
    sentences
}
