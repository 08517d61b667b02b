//! The words that mark a sentence as lasting, or as passing.

use super::classifier::odds;
use super::sentences::Sentence;
use super::wording::without_lead_in;
use crate::quoted::blank_quoted;
use crate::{Kind, Origin};

crate::patterns! {
    REQUEST = r"(?i)^((can|could) you (please )?)?(remember|keep in mind|bear in mind|don't forget that|note for (later|the future)|for future reference|for the record|make a note)\b|, remember (that|this)\W*$|^(请你?|帮我|你要?|给我)?(记住|记一下|记下|牢记)";
    QUESTION = r"(?i)[?？]\s*$|[吗呢么]\W*$|^(what|why|how|when (did|do|is|was)|where|which|who|is|are|does|did|do (you|we|i)|can (you|we|i)|could|would|should (we|i|it))\b|^remember (when|how|what|where|why)\b|是不是|要不要|能不能|为什么|怎么";
    PASSING = r"(?i)\b(for now|this time|just this once|right now|for the moment|yet|in this (pr|commit|case|one|run|session)|never ?mind|what if|suppose|imagine|hypothetically|maybe|perhaps|i wonder|not sure|might|if we (were|had|ever)|thinking out loud)\b|这次|这一次|暂时|先别|先不|假如|假设|要是|也许|或许";
    RULE = r"(?i)^(you should |you must |we |we should |we must )?(always|never)\b|\b(from now on|going forward|in (the )?future|as a rule|our (convention|policy|rule) is)\b|^i (prefer|always|never want)\b|^(don't|do not) ever\b|^we (don't|do not) (use|do|allow)\b|^(we )?use .{1,40}(, not|instead of) .{1,40}(here|in this (repo|project|codebase))|^we use\b|^stop \w+ing\b|(^|[，,你们请])(以后|今后)|从现在起|一律|永远不|禁止|严禁|^(我们|咱们)?(项目|团队)?(统一|一直|都)?(使用|用).{1,20}(不用|不要|而不是|别用)";
    DECISION = r"(?i)^(yesterday,? |today,? |last \w+,? )?(we|i)('ve| have)? (decided|chose|agreed|settled on|(switched|moved|migrated)( .{1,60})? to|standardi[sz]ed)\b|^(let's|we'll|we're) (go|going|stick|sticking) with\b.*\b(because|since|instead of|not|over|for|is)\b|^decision:|(我们|咱们|已经?|最终|昨天|今天)决定|^决定|(我们|项目).{0,20}(改用|改成|换成|迁移到)";
    WORK_IN_HAND = r"(?i)^(add|fix|update|implement|find|search|commit|stash|start|open|create|remove|rename|check|double check|try|plan|fetch|it's|it has|there's|these|this|that|the above|if you|if it's|first|just|new feature|change (in|of) plans?|let's (fix|add|try|do|start|see)|use the|you can|no (i|it|they|theyre|that)|i('d like|'ve just| have| need| want to| think| saw| deleted| mean| was| wonder| feel| dont think| don't think)|we('ve just| need to (find|change|research|do|add|make|fix)| lost))\b|\b(can you|could you|i've seen|i was|we're not doing|seems? to|somehow|still|just now|ideally|already done|stuck)\b|@\S+/|\(Recommended\)|[a-z]% |: [0-9]|^https?://|^~";
    HABIT = r"(?i)\b(you keep|stop \w+ing|every time|whenever|always|never|i (prefer|hate|can't stand)|policy|convention)\b|每次|总是|老是|规范|约定|习惯";
    OPENS_AS_A_RULE = r"(?i)^((we |you should |you must )?(always|never) (\w*[^sd\W]|pass|add|build|read|send)\b|from now on|going forward|we (use|decided|chose|agreed|switched)\b|以后|今后|(我们|咱们)决定)";
    PROHIBITION = r"(?i)^(don't|do not|avoid) \w+ \w+";
    LASTING = r"(?i)\b(our|we (use|run|keep|have to|must|only|deploy|support|host|store|target|went|picked|do|don't (use|do|support|allow)|can't)|we're (on|using|going|staying|sticking)|go(ing)? with|has to|have to|every|in this (repo|project|codebase)|here|team|owns|owned|customers?|clients?|users|prod|production|staging|because|since|can't|cannot|policy|lives?|gets)\b|[\p{Han}]";
    GLOBAL = r"(?i)\b((in|for|across|on) (all|every|any) (of )?(my |our )?(projects?|repos?|repositor(y|ies))|globally|no matter the project)\b|所有(的)?项目|任何项目|每个项目";
    ABOUT_USER = r"(?i)^(i am|i'm|i work|i've been|i have been|my (name|role|job|background|editor|laptop|machine|time ?zone|shell|os)|call me|the user)\b|^我(是|叫|的(名字|电脑|母语))";
    POINTER = r"(?i)\b(tracked|documented|kept|live|lives|found|filed|are|is) (in|at|on) (the |our )?(https?://|#[a-z]|(jira|linear|confluence|notion|grafana|slack|figma|datadog|sentry|wiki)\b)|[在见](飞书|语雀|钉钉|禅道| ?(jira|confluence|notion|https?://))";
    HOW_TO_WORK = r"(?i)^(please )?(always|never|don't|do not|avoid|prefer|use|stop|keep|write|run|make sure|ask|only|reply|answer)\b|\b(always|never|must|should|i prefer|i like|from now on|don't)\b|不要|别|必须|禁止|一律|以后|务必|不许|不准|不能|统一|都要";
}

/// The classifier's odds from which a sentence without a cue is a candidate, and active. One that
/// has no mark of lasting either needs the higher odds even to be a candidate.
const CANDIDATE_AT: f32 = 0.4;
const ACTIVE_AT: f32 = 0.75;
const CUED_ACTIVE_AT: f32 = 0.15;

/// How the `rule` part of a sentence would become a memory, and whether that is beyond doubt.
pub fn read(sentence: &Sentence, rule: &str) -> Option<(Origin, bool)> {
    let own = blank_quoted(without_lead_in(rule));
    let is_polite_request = own.to_lowercase().contains("you remember that") && !own.to_lowercase().starts_with("do");
    let is_question = QUESTION.is_match(&own) && !is_polite_request;
    if sentence.is_requested || REQUEST.is_match(&own) && !is_question {
        return Some((Origin::Request, true));
    } else if PASSING.is_match(&own) || is_question {
        return None;
    } else if DECISION.is_match(&own) || RULE.is_match(&own) {
        // A cue in mid-sentence may be part of a task, which the classifier can tell.
        let is_sure = !sentence.is_in_document && (OPENS_AS_A_RULE.is_match(&own) || odds(rule) >= CUED_ACTIVE_AT);
        return Some((if DECISION.is_match(&own) { Origin::Decision } else { Origin::Correction }, is_sure));
    }
    // The classifier learnt from short, typed messages. It takes any tidy statement for a lasting
    // one, so it is not shown drafts, logs, or reports on the work in hand.
    if !sentence.is_in_short_message || WORK_IN_HAND.is_match(&own) && !HABIT.is_match(&own) {
        return None;
    }
    let (odds, is_rule) = (odds(rule), HOW_TO_WORK.is_match(&own));
    let is_marked = is_rule || HABIT.is_match(&own) || LASTING.is_match(&own) || kind_of(&own) != Kind::Project;
    let is_kept = odds >= if is_marked { CANDIDATE_AT } else { ACTIVE_AT }
        || PROHIBITION.is_match(&own)
        || HABIT.is_match(&own) && odds >= CANDIDATE_AT / 2.0;
    is_kept.then_some((if is_rule { Origin::Correction } else { Origin::Statement }, is_marked && odds >= ACTIVE_AT))
}

pub fn is_global(sentence: &str) -> bool {
    GLOBAL.is_match(sentence)
}

/// The type that a memory's wording suggests.
pub fn kind_of(text: &str) -> Kind {
    if ABOUT_USER.is_match(text) {
        Kind::User
    } else if POINTER.is_match(text) {
        Kind::Reference
    } else if HOW_TO_WORK.is_match(text) && !DECISION.is_match(text) {
        Kind::Feedback
    } else {
        Kind::Project
    }
}
