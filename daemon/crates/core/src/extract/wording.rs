//! Trims a sentence until it stands alone. It only takes words away, so it cannot invent any.

use crate::text::{capitalised, is_han, words};

crate::patterns! {
    LEAD_IN = r"(?i)^(?:(?:(?:no|nope|yes|yeah|yep|right|well|wait|sorry|thanks|great|cool|good|fine|again|look|important|note|correction|one more thing|that's wrong)\s*[,.:;!—–-]+|(?:ok|okay|oh|ah|hey|hmm+|ugh|also|and|but|so|btw|by the way|fyi|actually|please|pls|plz|alright|just so you know)\b[\s,.:;!—–-]*|(?:不对|不是|不|好的?|嗯|哦|对了?|另外|还有|注意|顺便说一下|行)[，,：:！ ]+)\s*)+";
    REQUEST = r"(?i)^(?:(?:can|could) you (?:please )?)?(?:(?:remember|keep in mind|bear in mind|don't forget|note for (?:later|the future)|for future reference|for the record|make a note|heads up|decision)\b(?: this| for (?:later|next time|the future))?(?: that\b| to\b)?|(?:请你?|帮我|你要?|给我)?(?:记住|记一下|记下|牢记)(?:这一点|了)?)[\s,:：，—–-]*|,? remember (?:that|this)\W*$";
    CONTEXT = r"(?i)^(it|this|that|these|those|they|he|she)\b|\b(do|did|use|like|touch|change|want|with|keep|put) (it|this|that|them|these|those)\W*($|again|instead|here|under|in )|\b(the (other|first|second|third|last|above) (one|option|approach|file)|option [a-d0-9]|this way|that way|like this|like that)\b|^(这个|那个|它)|这样|那样|上面|刚才|第[一二三]个";
}

/// The sentence without "ok, also".
pub fn without_lead_in(sentence: &str) -> &str {
    &sentence[LEAD_IN.find(sentence).map_or(0, |lead_in| lead_in.end())..]
}

/// The sentence as a memory, if enough of it is left.
pub fn stand_alone(sentence: &str) -> Option<String> {
    let text = REQUEST.replace_all(without_lead_in(sentence), "");
    let text = without_lead_in(&text).trim().trim_end_matches([',', ':', '，', '：', '?', ';']);
    let text = text.strip_suffix("..").unwrap_or(text).split_whitespace().collect::<Vec<_>>().join(" ");
    let size: usize = words(&text).map(|word| if word.starts_with(is_han) { word.chars().count() } else { 2 }).sum();
    // `pnpm` and `src/lib.rs` are spelled as they are; only a plain English opening gets a capital.
    let first = text.split([' ', ',']).next().unwrap_or_default();
    let is_plain = first.chars().all(|c| c.is_ascii_lowercase() || c == '\'') && !crate::judge::is_name(first);
    (size >= 4 && !crate::redact::was_redacted(&text) || size >= 16)
        .then(|| if is_plain { capitalised(&text) } else { text.clone() })
}

/// Whether it points at something that only its conversation explains.
pub fn leans_on_context(text: &str) -> bool {
    CONTEXT.is_match(text)
}
