//! The words that mark a sentence as lasting, or as passing.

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
    WEAK_RULE = r"(?i)^(don't|do not|avoid|prefer|we (must|have to|need to) (stay|keep|support)|we should(n't| not)|use .{1,60} (instead of|rather than))\b|^heads up\b|^(不要|别)|必须";
    GLOBAL = r"(?i)\b((in|for|across|on) (all|every|any) (of )?(my |our )?(projects?|repos?|repositor(y|ies))|globally|no matter the project)\b|所有(的)?项目|任何项目|每个项目";
    ABOUT_USER = r"(?i)^(i am|i'm|i work|i've been|i have been|my (name|role|job|background|editor|laptop|machine|time ?zone|shell|os)|call me|the user)\b|^我(是|叫|的(名字|电脑|母语))";
    POINTER = r"(?i)\b(tracked|documented|kept|live|lives|found|filed|are|is) (in|at|on) (the |our )?(https?://|#[a-z]|(jira|linear|confluence|notion|grafana|slack|figma|datadog|sentry|wiki)\b)|[在见](飞书|语雀|钉钉|禅道| ?(jira|confluence|notion|https?://))";
    HOW_TO_WORK = r"(?i)^(please )?(always|never|don't|do not|avoid|prefer|use|stop|keep|write|run|make sure|ask|no|only|reply|answer)\b|\b(always|never|must|should|i prefer|i like|from now on|don't)\b|不要|别|必须|禁止|一律|以后|务必|不许|不准|不能|统一|都要";
}

/// How a sentence would become a memory, and whether that is beyond doubt.
pub fn read(sentence: &Sentence) -> Option<(Origin, bool)> {
    let own = blank_quoted(without_lead_in(&sentence.text));
    let is_polite_request = own.to_lowercase().contains("you remember that") && !own.to_lowercase().starts_with("do");
    if QUESTION.is_match(&own) && !is_polite_request && !sentence.is_requested {
        None
    } else if sentence.is_requested || REQUEST.is_match(&own) {
        Some((Origin::Request, true))
    } else if PASSING.is_match(&own) {
        None
    } else if DECISION.is_match(&own) {
        Some((Origin::Decision, !sentence.is_in_document))
    } else if RULE.is_match(&own) {
        Some((Origin::Correction, !sentence.is_in_document))
    } else {
        (WEAK_RULE.is_match(&own) && !sentence.is_in_document).then_some((Origin::Correction, false))
    }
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
