//! "Yes, do that": finds the lasting choice that the human agreed to.
//!
//! Most agreement is to a piece of work, such as a commit. Only a choice or a rule is kept.

use super::classifier::PROPOSED;
use super::sentences::split;
use super::wording::{leans_on_context, negates, stand_alone};
use super::{Finding, kind_of};
use crate::Origin;
use crate::text::words;

const LONGEST_ASSENT: usize = 160;
/// A proposal is made at the end of a reply.
const LAST_SENTENCES: usize = 5;
const KEPT_AT: f32 = 0.5;
const ACTIVE_AT: f32 = 0.6;

crate::patterns! {
    ASSENT = r"(?i)^((ok|okay|oh|ah|hm+|right|alright|cool|great|nice)\W+)*(y|ya|yes|yeah?|proceed|i like (it|that)|good to go|works for me|no objections|yep|yup|sure|ok|okay|k|agreed?|i agree|approved|fine|lgtm|sgtm|deal|perfect|great|absolutely|definitely|please do|do (it|that|this)|go (ahead|for it|with (it|that))|let'?s (do|go with) (it|that|this)|(that )?(sounds|looks) (good|right|great|fine|reasonable|like a plan)|(that )?makes sense|(that )?works( for me)?|good (idea|call|point|plan)|fair( enough)?|make it so)\b|^(好的?|要|可以|行|嗯+|对)([，。！啊呀吧, !]|$)|^(\+1|👍|好主意|是的|同意|没问题|赞成|就(这么|这样|按|用)|按你说的|听你的|有道理)";
    /// Agreement that need not come first.
    APPROVAL = r"(?i)\b(do (it|that|this)|go (ahead|for it)|agreed?|approved|i'?m (in|sold|convinced|on board|down|game|all for it)|(love|like) (it|that|this)|ship it|green light|fine (by|with) me|let'?s (go|roll)|lock it in|sold|exactly|of course|by all means|thumbs up|go with (it|that|your))\b|同意|赞成|没意见|没问题|就这么|就这样|照(你|这个)|按(你|这个)|挺好|靠谱|支持";
    RESERVATION = r"(?i)[?？]|^(what|why|how|which|where|who)\b|\b(now \w+|stop|nothing|hate|cancel|but|except|however|though|instead|unless|if|only|not|no|don'?t|wait|later|maybe|for now|this time|let me|think about|rather|actually|skip|nope|nah|never|disagree|hold|as long as|provided|minus|half|in theory|hmm+|after|once|first|yet|can'?t|won'?t|leave)\b|但|不|反对|算了|除外|一半|如果|等|别|先|暂时|再说|吗|想想|考虑|好像|改成";
    /// The words before what is proposed.
    OPENING = r"(?i)\b(shall (i|we)|should (i|we)|(do you |would you )?(want|like) me to|do you want to|ok(ay)? if (i|we)|i(['’]d| would)? (strongly )?(suggest|recommend|propose)( that)?( we| you)?|(my )?(suggestion|recommendation|proposal)( is| would be)?( to| that|:)|i think we should|we (could|should|can)|let['’]s|how about( we)?|what about|what if we|why don['’]t we|may i|would you like to|i['’]m leaning towards?|i['’]d( like to| rather)?|i would|i can|can we)\s+|我?(建议|提议|推荐|倾向于?)(我们|是|：)?|要不要我?|要不|不如|是否(需要|要)?我?|需要我";
    RULE =  r"(?i)\b(from (now|here) on|going forward|always|never|as a rule|a rule|convention|policy|everywhere|across (the|all)|(project|repo)-wide|every (new|pr|commit|service|release)|all (new|future)|(the|our) (standard|default))\b|以后|今后|一律|统一|约定|规范|所有新";
    ONE_OFF = r"(?i)^(commit|push|patch|open|run|re-?run|fix|apply|revert|check|look|try|benchmark|investigate|go ahead|proceed|start|continue|show|explain)\w*\b|\b(for now|temporar\w+|this (once|time|test|function|line|loop|file|pr|run|case)|here\W*$|just (for )?this|quick)|暂时|临时|先|这次|这里";
        /// A closing question to which "yes" means the proposal before it.
    ASKS_TO_GO_AHEAD = r"(?i)\b(that|this|it|them|proceed|go ahead|continue|ok(ay)?|agreed?|sounds?|good|work|think|sense|switch|change|start|shall i\W*$)|可以|好吗|怎么样|行|同意|如何|你看|觉得|这[样么个]|开始";
    ASKS_TO_WAIT = r"(?i)\b(objections?|concerns?|hold off|wait|alternatives?|meanwhile|meantime|separately|unrelated)\b|异议|反对|先等|顺便";
    EITHER_OR = r"(?i)(, or\b|\b(we|i) use \S+ or\b|\bor (do|would|should|shall|keep|just)\b|\bwhich\b).*\?\s*$|还是.*[?？]\s*$";
    OPTION = r"(?i)(?:\boption|方案) ?([1-9a-d])\b";
    PICKS = r"(?i)^((yes|yeah|ok|okay|sure|好的?)\W*)?((let'?s )?(go with|do|use|take) |用|选)?(option|方案) ?[1-9a-d]\W*(please|吧)?\W*$";
    LISTED = r"(?i)^\W*(?:option |方案 ?)?([1-9a-d])[.):：、]\**\s*(.+)";
    CONTRAST = r"(?i)\b(instead of|rather than)\b|而不是";
    TAIL =   r"(?i)\s*([,，—–-]+\s*(ok|okay|agreed|sound good|right|可以|行|好|怎么样|你看呢?))?[吗吧呢]?\s*[?？]+\s*$";
}

pub fn is_assent(said: &str) -> bool {
    let said = said.trim();
    said.len() <= LONGEST_ASSENT
        && (ASSENT.is_match(said) || APPROVAL.is_match(said))
        && !RESERVATION
            .is_match(&said.to_lowercase().replace("why not", "").replace("no objection", "").replace("不错", ""))
}

/// The numbered option that the human picks or, where they only agree, the one that the agent recommends.
pub fn chosen(reply: &str, said: &str) -> Option<Finding> {
    let recommended =
        || reply.lines().rfind(|line| OPENING.is_match(line) && !LISTED.is_match(line)).filter(|_| is_assent(said));
    let naming =
        Some(said.trim()).filter(|said| said.len() <= LONGEST_ASSENT && PICKS.is_match(said)).or_else(recommended)?;
    let number = OPTION.captures(naming)?;
    let items = reply.lines().filter_map(|line| LISTED.captures(line));
    let items: Vec<_> = items.filter(|item| item[1].eq_ignore_ascii_case(&number[1])).collect();
    // Of several lists, only one that calls its items options is surely meant.
    let item = items.iter().find(|item| items.len() == 1 || OPTION.is_match(&item[0]))?;

    let sentence = *split(item.get(2)?.as_str()).first()?;
    let proposal = sentence.replace("**", "");
    let lasts = PROPOSED.odds(&proposal) >= KEPT_AT || names_a_tool(&proposal);
    (lasts && !ONE_OFF.is_match(&proposal)).then(|| finding(sentence, &proposal, false))?
}

/// The lasting proposal at the end of an agent's reply.
pub fn proposed(reply: &str) -> Option<Finding> {
    let prose = reply.split("```").step_by(2).flat_map(str::lines);
    let sentences: Vec<&str> = prose.flat_map(split).collect();
    let last = &sentences[sentences.len().saturating_sub(LAST_SENTENCES)..];
    if last.iter().any(|sentence| EITHER_OR.is_match(sentence) || OPTION.is_match(sentence)) {
        return None;
    }
    // A sentence that does not say that it proposes counts only just before the closing question.
    let before_question = last.iter().rev().skip_while(|sentence| sentence.ends_with(['?', '？'])).take(1);
    let implied = before_question.filter(|_| last.last().is_some_and(|closing| closing.ends_with(['?', '？'])));
    let rated = last
        .iter()
        .filter(|sentence| OPENING.is_match(sentence))
        .chain(implied)
        .map(|sentence| (PROPOSED.odds(&sentence.replace("**", "")), sentence));
    let found = rated.filter_map(|(odds, sentence)| Some((odds, lasting(sentence, odds)?)));
    let (_, found) = found.max_by(|a, b| a.0.total_cmp(&b.0))?;
    match last.last().filter(|closing| closing.ends_with(['?', '？']) && **closing != found.quote) {
        Some(closing) if ASKS_TO_WAIT.is_match(closing) => None,
        Some(closing) if !ASKS_TO_GO_AHEAD.is_match(closing) => Some(Finding { is_confident: false, ..found }),
        _ => Some(found),
    }
}

fn lasting(sentence: &str, odds: f32) -> Option<Finding> {
    let plain = sentence.replace("**", "");
    let opening = OPENING.find(&plain);
    let proposal =
        TAIL.replace(plain[opening.map_or(0, |opening| opening.end())..].trim_start_matches(['-', '*', ' ']), "");
    let is_rule = RULE.is_match(&plain);
    // "I don't think we should …" would be turned round.
    let before = opening.and_then(|opening| plain[..opening.start()].rsplit([',', ';', ':', '—', '，', '；']).next());
    if odds < KEPT_AT || before.is_some_and(negates) || ONE_OFF.is_match(&proposal) && !is_rule {
        return None;
    }
    // A sentence that leads into code or a list describes one edit, and is not whole without it.
    let is_choice = !plain.ends_with([':', '：']) && (names_a_tool(&proposal) || CONTRAST.is_match(&proposal));
    finding(sentence, &proposal, odds >= ACTIVE_AT && opening.is_some() && (is_rule || is_choice))
}

/// "Yes, use Postgres" does not agree to Redis.
pub fn names_another_tool(said: &str, proposal: &str) -> bool {
    let proposal = proposal.to_lowercase();
    words(&said.to_lowercase()).any(|word| crate::judge::is_tool(word) && !proposal.contains(word))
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
