//! "Yes, do that": finds the lasting choice that the human agreed to.
//!
//! Most agreement is to a piece of work, such as a commit. Only a choice or a rule is kept.

use super::classifier::odds;
use super::sentences::split;
use super::wording::{leans_on_context, stand_alone};
use super::{Finding, kind_of};
use crate::Origin;
use crate::text::words;

const LONGEST_ASSENT: usize = 160;
/// A proposal is made at the end of a reply.
const LAST_SENTENCES: usize = 5;
const KEPT_AT: f32 = 0.8;

crate::patterns! {
    ASSENT = r"(?i)^((ok|okay|oh|ah|hm+|right|alright|cool|great|nice)\W+)*(y|ya|yes|yeah?|proceed|i like (it|that)|good to go|works for me|no objections|yep|yup|sure|ok|okay|k|agreed?|i agree|approved|fine|lgtm|sgtm|deal|perfect|great|absolutely|definitely|please do|do (it|that|this)|go (ahead|for it|with (it|that))|let'?s (do|go with) (it|that|this)|(that )?(sounds|looks) (good|right|great|fine|reasonable|like a plan)|(that )?makes sense|(that )?works( for me)?|good (idea|call|point|plan)|fair( enough)?|make it so)\b|^(\+1|👍|好|要|可以|行|嗯|对|是的|同意|没问题|赞成|就(这么|这样|按|用)|按你说的|听你的|有道理)";
    RESERVATION = r"(?i)[?？]|\b(but|except|however|though|instead|unless|if|only|not|no|don'?t|wait|later|maybe|for now|this time|let me|think about|rather|actually|skip)\b|但|不过|不要|别|先|暂时|再说|吗|想想|考虑|好像|改成";
    /// The words before what is proposed.
    OPENING = r"(?i)\b(shall (i|we)|should (i|we)|(do you |would you )?(want|like) me to|do you want to|ok(ay)? if (i|we)|i(['’]d| would)? (strongly )?(suggest|recommend|propose)( that)?( we| you)?|(my )?(suggestion|recommendation|proposal)( is| would be)?( to| that|:)|i think we should|we (could|should|can)|let['’]s|how about( we)?|what about|what if we|why don['’]t we|may i|would you like to|i['’]m leaning towards?|i['’]d( like to| rather)?|i would|i can|can we)\s+|我?(建议|提议|推荐|倾向于?)(我们|是|：)?|要不要我?|要不|不如|是否(需要|要)?我?|需要我";
    CHOICE = r"(?i)^(adopt|standardi[sz]|switch\w* (.{1,50} )?to\b|migrat\w+ (.{1,50} )?to\b|go(ing)? with|stick\w* (with|to)|settl\w+ on|us(e|ing) .{2,60}\b(for|as|instead of|rather than|over|everywhere)\b)|^(改用|换成|采用|迁移到|使用|用).{2,}";
    MAKES_IT_OURS = r"(?i)^(make|treat) .{2,40} (the|our|as) \w|作为";
    RULE =  r"(?i)\b(from (now|here) on|going forward|always|never|as a rule|a rule|convention|policy|everywhere|across (the|all)|(project|repo)-wide|every (new|pr|commit|service|release)|all (new|future)|(the|our) (standard|default))\b|以后|今后|一律|统一|约定|规范|所有新";
    ONE_OFF = r"(?i)^(commit|push|patch|open|run|re-?run|fix|apply|revert|check|look|try|benchmark|investigate|go ahead|proceed|start|continue|show|explain)\w*\b|\b(for now|temporar\w+|this (once|time|test|function|line|loop|file|pr|run|case)|here\W*$|just (for )?this|quick)|暂时|临时|先|这次|这里";
    EITHER_OR = r"(?i)(, or\b|\b(we|i) use \S+ or\b|\bor (do|would|should|shall|keep|just)\b|\bwhich\b).*\?\s*$|还是.*[?？]\s*$";
    /// The reply ends by asking for a yes.
    ASKS = r"(?i)[?？]\W*$|\b(let me know|say the word|your call)\b";
    /// A sentence that proposes without saying so.
    FAVOURS = r"(?i)\b(would|should|best|better|safer|cleaner|my plan|single source)\b|更(合适|好|适合)|改用|统一";
    TAIL =  r"(?i)\s*([,，—–-]+\s*(ok|okay|agreed|sound good|right|可以|行|好|怎么样|你看呢?))?[吗吧呢]?\s*[?？]+\s*$";
}

pub fn is_assent(said: &str) -> bool {
    let said = said.trim();
    said.len() <= LONGEST_ASSENT
        && ASSENT.is_match(said)
        && !RESERVATION.is_match(&said.to_lowercase().replace("why not", "").replace("no objection", ""))
}

/// The lasting proposal at the end of an agent's reply.
pub fn proposed(reply: &str) -> Option<Finding> {
    let prose = reply.split("```").step_by(2).flat_map(str::lines);
    let sentences: Vec<&str> = prose.flat_map(split).collect();
    let last = &sentences[sentences.len().saturating_sub(LAST_SENTENCES)..];
    if last.iter().any(|sentence| EITHER_OR.is_match(sentence)) {
        return None;
    }
    let implied = || {
        let before = last.split_last().filter(|(question, _)| ASKS.is_match(question))?.1.last()?;
        let proposal = before.replace("**", "");
        let lasts = RULE.is_match(&proposal) || names_a_tool(&proposal) || odds(&proposal) >= KEPT_AT;
        (FAVOURS.is_match(&proposal) && lasts && !ONE_OFF.is_match(&proposal))
            .then(|| finding(before, &proposal, false))?
    };
    last.iter().filter_map(|sentence| lasting(sentence)).max_by_key(|finding| finding.is_confident).or_else(implied)
}

fn lasting(sentence: &str) -> Option<Finding> {
    let plain = sentence.replace("**", "");
    let opening = OPENING.find(&plain)?;
    let proposal = TAIL.replace(&plain[opening.end()..], "");
    let is_rule = RULE.is_match(&plain);
    let is_choice = CHOICE.is_match(&proposal) || MAKES_IT_OURS.is_match(&proposal);
    if ONE_OFF.is_match(&proposal) && !is_rule || !is_rule && !is_choice {
        return None;
    }
    finding(sentence, &proposal, is_rule || is_choice && names_a_tool(&proposal))
}

fn names_a_tool(text: &str) -> bool {
    words(&text.to_lowercase()).any(crate::judge::is_tool)
}

fn finding(sentence: &str, proposal: &str, is_confident: bool) -> Option<Finding> {
    let text = stand_alone(proposal).filter(|text| !leans_on_context(text))?;
    Some(Finding {
        kind: kind_of(&text),
        quote: sentence.to_owned(),
        origin: Origin::Decision,
        is_confident,
        is_global: false,
        reason: None,
        text,
    })
}
