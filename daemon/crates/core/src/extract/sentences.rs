//! Tells the human's own sentences from the logs, code and documents pasted among them.

use crate::quoted::quoted_spans;

#[derive(Clone, Debug, PartialEq)]
pub struct Sentence {
    pub text: String,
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

crate::patterns! {
    MACHINE_LINE = r"(?x) ^(?: \ {4} | \t | \s*(?:[>$❯➜|{}\[\]<+@%⏺⎿│●•]|//|/\*|\#|---|===|at\ \S+\(|[0-9]{2}:[0-9]{2}:[0-9]{2}|[0-9]{4}-[0-9]{2}-[0-9]{2}[T\ ][0-9]{2}:) )
        | \b(?:WARN|WARNING|ERROR|INFO|DEBUG|FATAL|TRACE|Traceback|npm\ ERR)\b | ^\s*(?i:error|warning|fatal|panic|hint|help)(?:\[\w+\])?: | \.[a-z]{1,4}:[0-9]+ | [;{}]\s*$ | ^!\ ";
    /// What follows was written by someone else.
    INTRODUCES_PASTE = r"(?i)(\b(log|logs|output|error|errors|trace|review|comment|comments|feedback|says?|said|wrote|message|email|ticket|issue|docs?|readme|text|following|translate|summari[sz]e|proofread|rewrite|findings|look|from \w+)\b[^:]{0,30}|日志|报错|输出|如下|写着|写道|说|翻译[^：]{0,10}|内容)[:：]\s*$";
    INTRODUCES_RULES = r"(?i)(\b(remember|keep in mind|for future reference|from now on|ground rules|house rules|conventions)\b[^:?]{0,40}|(记住|记一下|约定|规矩)[^：？]{0,12})[:：]\s*$";
    DOCUMENT = r"(?m)^(#{1,4} |\s*([-*]|[0-9]+\.) \*\*|\*\*[^*]+\*\*|(Low|Medium|High) Severity)";
    LIST_MARK = r"^\s*(?:[-*]\s+|[0-9]{1,2}[.)]\s+|[0-9]{1,2}、)";
    COMMAND = r"^/[a-z][a-z0-9:_-]*\s+";
    SENTENCE_END = r"[.!?]+\s+|[。！？]+|\.{2,}";
    ABBREVIATION = r"(?i)\b(e\.g|i\.e|etc|vs|dr|mr|mrs|ms|approx|incl)$";
}

pub fn own_sentences(said: &str) -> Vec<Sentence> {
    let said = COMMAND.replace(said.trim(), "");
    let is_document = said.chars().count() > LONGEST_TYPED || DOCUMENT.is_match(&said);
    let (mut sentences, mut in_fence, mut in_paste, mut in_rules) = (Vec::new(), false, false, false);
    let lines: Vec<_> = said.lines().map(|line| line.trim_end_matches(['\\', ' '])).collect();
    let is_in_short_message =
        lines.len() <= 3 && said.chars().count() <= SHORT && !lines.iter().any(|line| MACHINE_LINE.is_match(line));
    for (number, line) in lines.iter().copied().enumerate() {
        let fences = line.matches("```").count();
        in_fence ^= fences % 2 == 1;
        // A paste has no marked end, so only a last paragraph of its own is the human's again.
        let is_afterword = number + 1 == lines.len() && number > 2 && lines[number - 1].is_empty() && !is_document;
        if in_fence || fences > 0 || line.is_empty() || in_paste && !is_afterword {
            continue;
        }
        if INTRODUCES_RULES.is_match(line) {
            in_rules = true;
            continue;
        }
        in_paste = INTRODUCES_PASTE.is_match(line);
        let own = line
            .match_indices([':', '：'])
            .map(|(at, mark)| at + mark.len())
            .find(|end| INTRODUCES_PASTE.is_match(&line[..*end]) && !line[*end..].starts_with("//"));
        let line = &line[..own.unwrap_or(line.len())];
        if MACHINE_LINE.is_match(line) {
            continue;
        }
        let is_item = LIST_MARK.is_match(line);
        let is_edge = (number == 0 || number + 1 == lines.len()) && !is_item && line.len() < 400;
        if is_document && !is_edge && !in_rules {
            continue;
        }
        for text in split(&LIST_MARK.replace(line, "")).into_iter().filter(|text| text.len() <= LONGEST_SENTENCE) {
            sentences.push(Sentence {
                text: text.to_owned(),
                is_requested: in_rules,
                is_in_document: is_document && !in_rules,
                is_in_short_message,
                is_whole_message: text.len() == said.len(),
            });
        }
        in_rules &= is_item;
    }
    sentences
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
