//! The words that mark a sentence as lasting, or as passing.

use super::classifier::odds;
use super::sentences::Sentence;
use super::wording::without_lead_in;
use crate::quoted::blank_quoted;
use crate::{Kind, Origin};

crate::patterns! {
    REQUEST = r"(?i)^((can|could) you (please )?)?(remember|memori[sz]e|(save|add|commit) (this |that )?to (your )?memory|keep in mind|bear in mind|don'?t forget that|note for (later|the future)|for future reference|for the record|make a note)\b|, remember (that|this)\W*$|^(请你?|帮我|你要?|给我)?(记住|记一下|记下|牢记)|，请?记住了?\W*$";
        /// A request that holds even with "for now" in it.
    PLAIN_REQUEST = r"(?i)^[^:：,，]{2,30}[:：]|^(remember|keep in mind|don'?t forget) that\b";
    /// The same words as the name of a feature, a task or a sigh.
    NO_RULE = r"(?i)^(remember[ -]me\b|make a note (in|on|at)\b|记住\w{1,4}(功能|按钮|选项|复选框)[^，。]{0,8}(坏|失效|不|没|有问题|报错)|never (seen|saw|heard|been|knew|known|thought|got|gotten|done|met)\b|always (the same|been)\b|remember,? (we were|i asked)\b|我?从来没)";
        /// "Remember the scroll position" asks for a feature, unless it states something.
    REMEMBERS_A_THING = r"(?i)^(remember (the|which|my|their|each|users?)\b|记住\w)";
    STATES = r"(?i)\b(is|are|isn'?t|aren'?t|must|should|has|have|needs?|uses?|runs?|lives?|listens?|takes?|requires?|expires?|always|never|only|rule)\b|[:：]|是|要|用[^户]|必须|不|别|都|只|在|叫|得|一律|禁止|以后";
    /// A complaint reads as an order to do the very thing.
    COMPLAINT = r"(?i)^you (always|never|keep)\b|^你(每次|总是|老是|从来不|又)";
    DIRECTS = r"(?i)\b(stop|quit|don'?t|do not|please|instead|not ok(ay)?|from now on)\b|别|不要|以后|必须|不许";
    /// How a program behaves, or sarcasm.
    REMARK = r"(?ix)^(always|never)\ (\w+[^siu\W]s|\w{2,}[^eb\W]ed)\ \w | ^we\ (always|never)\ (get|got|see|saw|hit|had|\w{2,}[^eb\W]ed)\b
        | ^only\ .*though\W*$ | ^no\ need\ .*here\W*$ | \bfails\ with\b | what\ could\ go\ wrong | why\ not\W*$ | \ /s$ | ^每次.{0,14}都(会|报) | 帮我看看 | 反正你";
    QUESTION = r"(?i)[?？]\s*$|[吗呢么]\W*$|^(what|why|how|when (did|do|is|was)|where|which|who|is|are|does|did|do (you|we|i)|can (you|we|i)|could|would|should (we|i|it))\b|^remember (when|how|what|where|why)\b|是不是|要不要|能不能|为什么|怎么";
    PASSING = r"(?i)\b(for now|this time|just this once|right now|for the moment|yet|in this (pr|commit|case|one|run|session)|this task|while we debug|when you('re| are) (done|finished)|never ?mind|what if|suppose|imagine|hypothetically|maybe|perhaps|probably|i wonder|not sure|might|if we (were|had|ever)|thinking out loud)\b|这次|这一次|暂时|先别|先不|假如|假设|要是|也许|或许|以后(再|有空|的事|可能|说不定)|等会儿?|待会|等我";
    RULE = r"(?i)^(you should |you must |we |we should |we must |make sure (you|to) )?(always|never)\b|\b(from now on|going forward|in (the )?future|as a rule|our (convention|policy|rule) is)\b|^i (prefer|always|never want)\b|^(don'?t|do not) ever\b|^we (don'?t|do not) (use|do|allow)\b|^(we )?use .{1,40}(, not|instead of) .{1,40}(here|in this (repo|project|codebase))|^we use\b|^stop \w+ing\b|(^|[，,你们请])(以后|今后)|从(现在|今天)(起|开始)|一律|永远不|禁止|严禁|^(我们|咱们|这个)?(项目|团队)?(统一|一直|都)?(使用|用).{1,20}(不用|不要|而不是|别用)";
    DECISION = r"(?i)^(yesterday,? |today,? |last \w+,? )?(we|i)('ve| have)? (decided|chose|agreed|settled on|(switched|moved|migrated)( .{1,60})? to|standardi[sz]ed)\b|^(let's|we'll|we're) (go|going|stick|sticking) with\b.*\b(because|since|instead of|not|over|for|is)\b|^decision:|(我们|咱们|已经?|最终|昨天|今天)决定|^决定|(我们|项目).{0,20}(改用|改成|换成|迁移到)";
    WORK_IN_HAND = r"(?i)^(add|fix|update|implement|find|search|commit|stash|start|open|create|remove|rename|check|double check|try|plan|fetch|it's|it has|there's|these|this|that|the above|if you|if it's|first|just|new feature|change (in|of) plans?|let's (fix|add|try|do|start|see)|use the|you can|no (i|it|they|theyre|that)|i('d like|'ve just| have| need| want to| think| saw| deleted| mean| was| wonder| feel| dont think| don'?t think)|we('ve just| need to (find|change|research|do|add|make|fix)| lost))\b|\b(can you|could you|i'?ve seen|i was|we're not doing|seems? to|somehow|still|just now|ideally|already done|stuck)\b|@\S+/|\(Recommended\)|[a-z]% |: [0-9]|^https?://|^~";
    HABIT = r"(?i)\b(you keep|stop \w+ing|every time|whenever|always|never|i (prefer|hate|can'?t stand)|policy|convention)\b|每次|总是|老是|规范|约定|习惯";
    OPENS_AS_A_RULE = r"(?i)^((we |you should |you must )?(always|never) (\w*[^sd\W]|pass|add|build|read|send)\b|from now on|going forward|we (use|decided|chose|agreed|switched)\b|以后|今后|从(现在|今天)(起|开始)|(我们|咱们)决定)";
    POLITE_RULE = r"(?i)^(can|could|would|will) (you|we) (please |pls )?(always|never|stop (\w+ing|with)|from now on)\b|^(以后|今后)(能不能|可不可以|能否)";
    CHOICE = r"(?i)^(?:fine,? )?(?:let'?s |we'll )?(?:also |just )?(?P<verb>use|do|go with|stick (?:with|to)|switch to|migrate to|standardi[sz]e on|adopt) (?P<name>[a-z][\w.+#-]*)(?P<rest>.*)$";
    /// A limit that the user sets on the work. It may be about the task alone, so it is a guess.
    PRINCIPLE = r"(?i)^(we|you) (should not|shouldn'?t|must not|mustn'?t|should never|must never|should always|must always)\b|\bi (don'?t|do not|never) want (you |us )?to \w+ \w+ \w+|^i want .{1,40} to (not|never|always)\b";
    PROHIBITION =  r"(?i)^(don'?t|do not|avoid)  \w+ \w+|不要|别|不应该|不准|不许";
    LASTING = r"(?i)\b(our|we (use|run|keep|have to|must|only|deploy|support|host|store|target|went|picked|do|don'?t (use|do|support|allow)|can'?t)|we're (on|using|going|staying|sticking)|go(ing)? with|has to|have to|every|in this (repo|project|codebase)|here|team|owns|owned|customers?|clients?|users|prod|production|staging|deliberately|on purpose|company|because|since|can'?t|cannot|policy|lives?|gets)\b|[\p{Han}]";
    GLOBAL = r"(?i)\b((in|for|across|on) (all|every|any) (of )?(my |our )?(projects?|repos?|repositor(y|ies))|(^|remember |appl(y|ies) |holds )globally|no matter the project)\b|所有(的)?项目|任何项目|每个项目";
        HERE_ALONE = r"(?i)\b((only|just) (in |for )?this|here|(this|the) (repo|project|codebase|monorepo|workspace|solution))\b|(这个|本|当前)(项目|仓库)";
    /// "No matter the project", "not just this repo".
    NOT_HERE_ALONE = r"(?i)\b(not (just|only)|no matter)\b|不只|不仅|不光";
    ABOUT_USER = r"(?i)^(i am|i'?m|i work|i lead|i was an?|i'?ve been|i have been|my (name|role|job|background|editor|laptop|machine|time ?zone|shell|os)|call me|the user)\b|^我(是|叫|有|的(名字|电脑|母语))";
    POINTER = r"(?i)\b(tracked|managed|documented|kept|live|lives|found|filed|are|is) (in|at|on) (the |our )?(https?://|#[a-z]|(jira|linear|confluence|notion|grafana|slack|figma|datadog|sentry|wiki)\b)|[在见](飞书|语雀|钉钉|禅道| ?(jira|confluence|notion|https?://))";
    HOW_TO_WORK = r"(?i)^(please )?(always|never|don'?t|do not|avoid|prefer|use|stop|keep|write|run|make sure|ask|only|reply|answer)\b|\b(always|never|must|should|i prefer|i like|from now on|don'?t)\b|不要|别|必须|禁止|一律|以后|务必|不许|不准|不能|统一|都要";
}

/// The classifier's odds from which a sentence without a cue is a candidate, and active.
const CANDIDATE_AT: f32 = 0.3;
const ACTIVE_AT: f32 = 0.65;
/// The same for a sentence that has no mark of lasting either.
const UNMARKED_CANDIDATE_AT: f32 = 0.55;
const UNMARKED_ACTIVE_AT: f32 = 0.9;
const CUED_ACTIVE_AT: f32 = 0.15;

/// How the `rule` part of a sentence would become a memory, and whether that is beyond doubt.
///
/// The reason for refusing a tool call is a rule far more often than other words are.
pub fn read(sentence: &Sentence, rule: &str, is_refusal: bool) -> Option<(Origin, bool)> {
    let own = blank_quoted(without_lead_in(rule));
    let is_polite_request = own.to_lowercase().contains("you remember that") && !own.to_lowercase().starts_with("do");
    let is_question = QUESTION.is_match(&own) && !is_polite_request && !POLITE_RULE.is_match(&own);
    let is_passing = PASSING.is_match(&own);
    let is_request = REQUEST.is_match(&own) && !is_question && (!is_passing || PLAIN_REQUEST.is_match(&own));
    if is_request && !NO_RULE.is_match(&own) {
        return Some((Origin::Request, !REMEMBERS_A_THING.is_match(&own) || STATES.is_match(&own)));
    } else if is_passing || is_question || NO_RULE.is_match(&own) {
        return None;
    } else if POLITE_RULE.is_match(&own) {
        return Some((Origin::Correction, !sentence.is_in_document));
    } else if let Some(is_sure) = chooses_a_tool(&own).filter(|_| sentence.is_in_short_message) {
        return Some((Origin::Decision, is_sure));
    } else if DECISION.is_match(&own) || RULE.is_match(&own) {
        // A cue in mid-sentence may be part of a task, which the classifier can tell.
        let is_sure = !sentence.is_in_document && (OPENS_AS_A_RULE.is_match(&own) || odds(rule) >= CUED_ACTIVE_AT);
        return Some((if DECISION.is_match(&own) { Origin::Decision } else { Origin::Correction }, is_sure));
    }
    guess(sentence, &own, odds(rule), is_refusal)
}

/// The classifier learnt from short, typed messages. It takes any tidy statement for a lasting one,
/// so it is not shown drafts or logs, and is trusted less on the work in hand.
fn guess(sentence: &Sentence, own: &str, odds: f32, is_refusal: bool) -> Option<(Origin, bool)> {
    let (is_rule, is_habit, is_principle) = (HOW_TO_WORK.is_match(own), HABIT.is_match(own), PRINCIPLE.is_match(own));
    let is_marked = is_rule || is_habit || LASTING.is_match(own) || kind_of(own) != Kind::Project;
    let is_on_topic = sentence.is_in_short_message && (is_habit || !WORK_IN_HAND.is_match(own));
    let (candidate_at, active_at) = match (is_on_topic, is_marked) {
        _ if sentence.is_in_document => return None,
        (true, true) if is_habit || is_refusal || PROHIBITION.is_match(own) => (CANDIDATE_AT / 3.0, ACTIVE_AT),
        (true, true) => (CANDIDATE_AT, ACTIVE_AT),
        (true, false) if sentence.is_whole_message => (UNMARKED_CANDIDATE_AT, UNMARKED_ACTIVE_AT),
        (true, false) => (UNMARKED_ACTIVE_AT, f32::INFINITY),
        (false, _) if is_rule || is_habit || is_principle => (ACTIVE_AT, f32::INFINITY),
        (false, _) => return None,
    };
    (is_principle || odds >= candidate_at)
        .then_some((if is_rule { Origin::Correction } else { Origin::Statement }, odds >= active_at))
}

/// Whether the sentence picks a named tool or convention and, if so, whether it does nothing else.
fn chooses_a_tool(sentence: &str) -> Option<bool> {
    let found = CHOICE.captures(sentence)?;
    let is_known = crate::judge::is_tool(&found["name"].trim_end_matches('.').to_lowercase());
    let is_bare = found["rest"].trim_matches(['.', '!', ' ']).is_empty();
    let is_a_move =
        ["migrat", "switch", "standard", "adopt", "stick"].iter().any(|verb| found["verb"].starts_with(verb));
    (is_bare && (is_known || is_a_move)).then_some(is_known)
}

pub fn is_passing(sentence: &str) -> bool {
    PASSING.is_match(sentence) || QUESTION.is_match(sentence) && !POLITE_RULE.is_match(sentence)
}

/// Whether an agent that took it for a rule might do the wrong thing.
pub fn may_mislead(rule: &str) -> bool {
    let rule = without_lead_in(rule);
    COMPLAINT.is_match(rule) && !DIRECTS.is_match(rule) || REMARK.is_match(rule)
}

/// What users ask to have remembered about themselves holds everywhere too.
pub fn is_global(words: &str, is_requested: bool) -> bool {
    let is_about_self = is_requested && ABOUT_USER.is_match(words) && !words.to_lowercase().starts_with("the user");
    (is_about_self || GLOBAL.is_match(words)) && (!HERE_ALONE.is_match(words) || NOT_HERE_ALONE.is_match(words))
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
