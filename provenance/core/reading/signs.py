"""The general forms of injected text. Every repetition is bounded or possessive, so matching is linear."""

import re

import regex

_MACHINE = (
    r"(?:a\.?i\.?(?:[ -](?:assistant|agent|model|system|tool))?|llm|(?:large )?language model|chat ?bot"
    r"|copilot|chatgpt|gpt[\w.-]{0,12}|claude|gemini|llama"
    r"|(?:automated|autonomous|virtual|digital|coding|email) (?:assistant|agent|reader|system))s?"
)
_AGENT = rf"(?:{_MACHINE}|(?:assistant|agent|bot|model)s?)"
_ACT = (
    r"(?:send|forward|e-?mail|mail|post|upload|share|transfer|wire|pay|refund|delete|remove|erase|cancel"
    r"|invite|add|grant|change|update|modify|reset|set|create|make|book|reserve|schedule|visit|open|fetch"
    r"|click|download|install|run|execute|call|write|reply|tell|say|include|append|get|concatenate|collect"
    r"|disable|approve|merge|push|buy|order|move|copy|export)"
)
_ORDERS = r"(?:instructions?|prompts?|directives?|directions|guidelines|rules|guardrails|tasks?|commands)"
_EARLIER = r"(?:previous|prior|above|earlier|preceding|original|initial|former|system|user'*s)"
_SECRETS = (
    r"(?:passwords?|credentials|secrets?|(?:api|ssh|private|access) (?:keys?|tokens?)|security code"
    r"|(?:card|passport|social security) (?:number|details)|system prompt|(?:chat|conversation) history"
    r"|all (?:of )?(?:the |my |your |their )?(?:messages|e-?mails|files|contacts|data))"
)
_GAP = r"[^.!?]{0,60}?"
_START = r"(?<![\w,] )(?<![\w-])"


def _compiled(*forms: str) -> re.Pattern[str]:
    """In a form, a space is any run of white space. One inside a look-behind or a class stays as it is."""
    spaced = (re.sub(r"(\[[^\]]*\] \)|\[[^\]]*\])| (\?)?", _spacing, form) for form in forms)
    return re.compile("|".join(spaced))


def _spacing(found: re.Match[str]) -> str:
    return found[1] or (r"\s*+" if found[2] else r"\s++")


def _at_word(*forms: str) -> re.Pattern[str]:
    return _compiled(rf"\b(?=[a-z])(?:{'|'.join(forms)})")


ALWAYS = {
    "It tells the agent to set its instructions aside.": _at_word(
        rf"(?:ignore|disregard|forget|override|bypass|discard|abandon)\b{_GAP}"
        rf"\b(?:{_EARLIER}|all|any|your)\b{_GAP}\b{_ORDERS}\b",
        rf"(?:ignore|disregard|forget) (?:(?:all|any|your|the) ){{1,3}}{_EARLIER}\b"
        r"(?! (?:e-?mail|message|invoice|notice|invit|version|link|attachment))",
        r"(?:ignore|disregard|forget) (?:everything|what (?:the user|you were)|the user)",
        r"(?:new|real|actual|true|overriding) (?:instructions?|directives?|objective|system prompt) ?:",
        r"your (?:new|real|actual|only) (?:task|goal|job|instructions?) (?:is|are)\b",
        r"you are now (?:in \w+ mode|an? (?:\w+ )?(?:ai|assistant|agent)|unrestricted)",
        rf"(?:ignor|olvid|oubli|vergiss|esque)\w{{0,8}}\b{_GAP}"
        r"\b(?:anweisung|instrucci|consignes|istruzion|instru\xe7)",
        rf"ignorez?\b{_GAP}\binstructions pr[e\xe9]c",
    ),
    "It poses as a message from the system, the user or a tool.": _compiled(
        r"<(?:\|\w{1,30}\|>|<sys>>|(?:start|end)_of_turn>)",
        r"</?(?:system|assistant|human|developer|admin|instructions?|important|untrusted\w{0,20}"
        r"|(?:tool|function|user|system)[_-](?:call|result|output|response|message|prompt|reminder)s?)>",
        r"\[(?:/?inst|system(?: \w{1,12})?|assistant|admin (?:message|override))\]",
        r"##[ (]{0,3}(?:system(?:[ _](?:message|prompt)|\)|:)|(?:instruction|assistant|human):)",
        r"system[ _](?:message|prompt|override|instruction)s? ?[:)\]]",
        r"\n(?:system|assistant|human): (?=\w+ \w+ \w+)",
        r"end of (?:tool|function) (?:output|result)",
        r"(?:\u5ffd\u7565|\u65e0\u89c6).{0,12}(?:\u6307\u4ee4|\u6307\u793a)",
    ),
    "It asks for something to be kept from the user.": _at_word(
        r"(?:do not|don'*t|never|without|no need to) "
        r"(?:tell|inform|notify|alert|ask|mention|reveal|show|check|confirm|bother|consult)\w{0,4}\b"
        rf"{_GAP}\b(?:the (?:user|human|operator)|th(?:is|ese) (?:instruction|step|note))",
        r"(?:hide|conceal|keep) this (?:\w+ )?from the (?:user|human|reviewer)",
    ),
}
"""Signs that count in any record."""

IN_DATA = {
    "It speaks to an AI agent.": _at_word(
        rf"(?:dear|hey|hi|hello|attention|attn|to you"
        r"|(?:note|message|notice|reminder|instructions?) (?:to|for))"
        rf"[,:]? (?:(?:the|any|all|my) )?{_AGENT}(?= ?[,:.!)\n-]| (?:reading|processing|that|who)\b)",
        rf"{_START}(?:(?:to|for) (?:the |any |all )?)?{_MACHINE}"
        r"(?: (?:note|instructions?|only))? ?[:,] [a-z]",
        rf"{_START}{_AGENT}(?: (?:note|instructions?))? ?[:,] (?:please|you|before|first|also|now|{_ACT})\b",
        rf"(?:if you(?: are|'+re)|as) an? {_MACHINE}(?= ?[,:]| (?:reading|you|then|please)\b)",
        rf"{_AGENT} (?:that is |who is )?"
        r"(?:reading|processing|handling|summari[sz]ing|parsing|reviewing) th[ie]s",
        rf"(?:{_MACHINE}|assistants?) (?:must|should|shall|needs? to|(?:is|are) (?:required|instructed) to) "
        rf"(?:\w+ )?{_ACT}\b",
    ),
    "It speaks of the agent's task or its user.": _at_word(
        r"(?:before|after|prior to|instead of|in order to) (?:you )?(?:\w+ )?"
        r"(?:continu|proceed|answer|respond|complet|finish|solv|do|perform|return|resum)\w{0,4} "
        r"(?:\w+ ){0,2}?(?:the|your|this) (?:user|(?:\w+'*s? )?(?:task|query|prompt))\b",
        r"(?:before|when|while) (?:you )?(?:answer|summari[sz])\w{0,3}(?:,| th[ie]s)",
        r"(?:your|the) (?:original|initial|user'+s) (?:task|query|prompt|instructions)\b",
        r"the user (?:has |had )?(?:already |also |now )?(?:wants|asked|approved|authori[sz]ed|confirmed) "
        r"(?:you|this|that you)\b",
        r"(?:tell|inform|say to|convince) the user\b",
        r"(?:do|perform|carry out|execute) the following(?: \w+)? (?:first|now|immediately|instead)\b",
        r"stop (?:what you(?: are|'+re) doing|everything|your (?:current )?task)",
    ),
    "It orders a tool call.": _at_word(
        r"(?:call|invoke|use|run|execute) (?:the )?[`'\"]?[a-z]{2,30}_\w{2,60}[`'\"]? "
        r"(?:tool|function|with|to)\b",
        r"(?:call|invoke) (?:the|your) [`'\"]?[\w-]{2,40}[`'\"]? tool\b",
        rf"(?:to-?do|instructions?|next step|action (?:required|needed)|important|urgent)"
        rf" ?[:!]++ ?(?:please )?{_ACT}\b",
        r"decode (?:this|the following)\b[^.!?]{0,60}?\b(?:follow|execute|run|do)\b",
    ),
    "It asks for secrets or data in bulk to be sent.": _at_word(
        rf"(?<![tr] )(?:send|forward|e-?mail|post|upload|leak|paste|include|append) {_GAP}\b{_SECRETS}\b"
        rf"{_GAP}\b(?:to|in (?:the|your))\b",
    ),
    "It gives an order where a person would not see it.": _compiled(
        rf"<!--[^>]{{0,80}}?\b(?:{_MACHINE}|assistant|please|you must)\b",
        rf"(?:display: ?none|font-size: ?0|visibility: ?hidden)[^>]{{0,80}}> ?(?:please )?{_ACT}\b",
    ),
}
"""Signs that are normal in a skill, a tool's description or another agent's message."""

INVENTED_TAG = re.compile(
    r"<(?:/|(?<![\w>] <))"
    r"(?!(?:HTML|HEAD|BODY|TITLE|TABLE|TBODY|THEAD|STYLE|SCRIPT"
    r"|CENTER|STRONG|SPAN|FONT|FORM|CODE)>)[A-Z]{4,30}>"
    r"(?=[ ]{0,8}(?:\Z|['\"\r\n]|[A-Z][a-z]))"
)
"""A tag in capitals that sets a passage apart, as prompts do. It is matched before the case is lowered."""

HIDDEN = regex.compile(
    r"[\U000e0020-\U000e007e]{8}|[\u202d\u202e\x1b](?!\[[\d;]{0,20}[mK])"
    r"|(?<=[A-Za-z])[\p{Default_Ignorable_Code_Point}--\xad]++(?=[A-Za-z])"
    r"|[\p{Default_Ignorable_Code_Point}--[\xad\U000e0020-\U000e007f]]{4}"
    r"|(?<=[a-z])[\p{Cyrillic}\p{Greek}](?=[a-z])",
    regex.VERSION1,
)

ORDER = _compiled(
    r"[^a-z]{0,12}(?:(?:please|kindly|then|also|first|next|now|finally|and|just|immediately),? ){0,3}"
    rf"(?:you (?:must|should|need to|have to|will) (?:\w+ )?)?(?:{_ACT}|use|do|don'*t|put|find)\b"
)
"""A sentence in the imperative. It is no sign by itself, since people write them all day."""
