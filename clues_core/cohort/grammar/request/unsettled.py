"""Wordings that the grammar would take in a sense that is seldom meant."""

from collections.abc import Sequence

from clues_core.cohort.grammar.request.idioms import has, has_each
from clues_core.cohort.grammar.tokens import Token
from clues_core.cohort.grammar.unread import Unanswerable

_BRIEF = "(<setting.emergency>|<setting.outpatient>|<visit.emergency>|<visit.outpatient>)"
_ED = "[the|an] <setting.emergency>"
_DAY = "on (§number §word §year|§word §number [,] §year|§year)"
_NO_CAUSES = "The planner does not read causes of death."
_IN_WHOM = "in (§year|<people>|<new>|<term>)"
_END = "(.|?|,)"
_AS_A_SHARE = "Ask “what percentage … within 30 days?”, or for a rate “per 1,000 person-years”."
_ROWS_OR_PATIENTS = "That could leave out records or patients. Say “other than …”, or “excluding patients with …”."
# Each pattern of a key, parted by " & ", must be in the text.
_WHY = {
    f"(within|in|during) (a|any|one|the same) [single] calendar year {_END}|had (a|an) <term> [<noun>] every year": (
        "The planner cannot test each calendar year apart. Name each, or say “within 12 months of each other”."
    ),
    "^ [in] §year & had never (had|been|undergone|received|<verb.prescribed>)": (
        "It is unclear until when “never” holds. Put the date after it, as in “… by the end of 2022”."
    ),
    "<quantity> [<or_more>] <nouns> including": "It is unclear what that number is of. Say “at least 3 of …”.",
    "<risk> of [a|an] <term> and [a|an] (<term>|death)": "Ask for one outcome at a time, or join them with “or”.",
    "rank [the] <term> by [the] number of <nouns>": "A ranking is by the number of patients.",
    "ever §observation <versus> never": "Name each group, as in “smokers versus ex-smokers versus never smokers”.",
    f"{_BRIEF} <stay>|<stay> (in|for|of) [the|an] {_BRIEF} ({_END}|in|by)": (
        "A length of stay is that of inpatient stays, in whole days."
    ),
    f"admission rate (from|in|for) {_ED}"
    f"|(<admitted>|<readmitted>|<visit.inpatient>) [came|come] [in] (through|via|from) {_ED}"
    f"|(of <setting.emergency> <patients>|<attend.emergency>) [(with|for) §condition] [and] <be> <admitted> {_END}": (
        "Say how soon, as in “What share of ER visits were followed by an admission within 1 day?”."
    ),
    "of [all|the] [<term>] <visit.inpatient> & (were|are) [a] [<quantity> <unit>] <readmission>": (
        "The planner looks ahead from a stay. Ask for the readmission rate."
    ),
    f"(how many|number of) non {_BRIEF} (<visit>|were|are|in)|same day (<visit.discharge>|<visit.inpatient>)": (
        "Name the kinds of visit, or their length, as in “admissions lasting under 1 day”."
    ),
    "(all [of] (their|the)|every|had all) §measurement [<noun>|<nouns>] [were|was] <compare>": (
        "Say that they had a result, and none beyond the limit, as in “an HbA1c but no HbA1c of 7 or more”."
    ),
    f"§measurement [<noun>|<logged>] [in §year] , (how many|what <percentage>) <be> <compare> §number {_END}": (
        "It is unclear whether the number is an age or a lab value. Say “aged”, or name the test again."
    ),
    f"<people> with §condition {_DAY} ,"
    " & <unit> (<mortality>|<risk>|<survival>)|(next|following) [<quantity>] <unit>": (
        "The planner counts a window from a record, not from a date. Give the window's own dates."
    ),
    "of §drug <users> & <be> (new|incident) <users>": "Ask how many users there were, and how many new ones.",
    f"(how many|number of) deaths & <patients> (on|taking) §drug (in|during) §year {_END}": (
        "It is unclear what the year is of. Say “died in 2022 while taking …”."
    ),
    "<stopped> [§drug] after (their|the) first (prescription|fill)": "Say “never had a second prescription of …”.",
    "by (discharge (year|quarter|month)|(year|quarter|month) of discharge)": (
        "A stay is dated by its first day. Say “by year of admission”."
    ),
    "in §year had & (in|within) the (past|last) <quantity> <unit> (.|?)": (
        "It is unclear whether that time ends in that year or now. Give its dates."
    ),
    "their second §condition in §year": "Only a first record can be dated. Ask for “another … after their first”.",
    "§observation [at] <quantity> <unit> (<after>|later)": (
        "A status is known only when it is recorded. Give a window, as in “6 to 12 months after”."
    ),
    "<risk> that (a|an|someone|<people>) & <unit> without": (
        "Say out of whom, as in “Among patients with …, what percentage died within 5 years and never had …?”."
    ),
    f"<stat> & for <patients> (~start|~initiate) §drug , §drug [,] and §drug {_END}": (
        "It is unclear whether those are groups. Join them with “versus” or with “or”."
    ),
    "(no|without) §drug in the <prior> & of those (~start|~initiate) it": (
        "It is unclear what that time comes before. Say “new users of …, with a washout of 2 years”."
    ),
    "<prevalence> & (lookback|look back) for (cases|<nouns>)|using a <quantity> <unit> (lookback|look back)": (
        "Give the dates of the records that make a case, as in “diagnosed from 2015 to 2019”."
    ),
    f"<stat> & who (came|attended|visited) at least once {_END}": (
        "Say out of whom, as in “among patients with a visit in 2020”."
    ),
    "§year (to|-|through|and) §year & (at|after) (one|1) year & (observed|followed) for the (whole|full|entire) year": (
        "It is unclear which year is meant. Say “observed for at least 365 days afterwards”."
    ),
    "running (total|totals|count|sum)": "A series gives each interval's own figure, and no running total.",
    "^ how often (was|is|were|are) & (preceded|predated) by": (
        "Say out of whom, as in “Among patients with a first stroke, what percentage had warfarin before it?”."
    ),
    "(ignoring|not counting|disregarding) <setting> (codes|diagnoses|claims|records)"
    f"|but not [in the|as an] <setting> [setting] {_END}": (
        "Name the settings that count, as in “an inpatient or ER diagnosis of …”."
    ),
    f"(not requiring|(did|does) not (lead to|require|result in)) [a|an] <visit.inpatient> {_END}": (
        "Say how soon, as in “with no admission within 1 day after it”."
    ),
    "§condition (on|at|in) [at least] <quantity> <setting> or": (
        "Count the records, as in “1 inpatient or 2 outpatient diagnoses of …”."
    ),
    "give the number of & and the number (with|who)": "Ask “what percentage …?”, whose answer shows both numbers.",
    "(on|taking) [a|an] §drug on the day before": "Say “at the time of …”, for a prescription that is still running.",
    "<during> [taking|using|on] both (§drug and §drug|drugs|medications)": (
        "The planner reads the time on one drug. Ask for each apart."
    ),
    "<incidence>|rate & (by|per) (year|month|quarter) (of <follow_up>|(since|after) (<term>|<drug_start>|diagnosis))": (
        "A rate is broken down by the calendar. Ask for each stretch, as in “from day 366 to day 730”."
    ),
    "§condition <mortality> per §number (<sex>|people|population)|or death (from|due to) §condition": _NO_CAUSES,
    "<annually>|annual|by year & <prevalence>|<percentage> & with & <visit> [in|during] (that|each|the same) year": (
        "Each year is out of those under observation in it. For those with a visit, ask for one year at a time."
    ),
    "(some|one|any) but not all|all [of] their (<visit>|<nouns>) [were] (in|at|for)": (
        "Say what they had and what they lacked, as in “an ER visit but no outpatient visit”."
    ),
    "§drug (throughout|for (the (whole|entire)|all) [year] [of]) §year": (
        "The planner cannot test that every day of a period is covered. Say “in 2020”, or “for at least 300 days”."
    ),
    f"<admitted> (for|with) [both] §condition and §condition {_END}": (
        "It is unclear whether one stay is for both. Say “or”, or “admitted for … who also have …”."
    ),
    "(kaplan meier|km) (curve|estimate) (for|of) [a|an] §condition"
    " ((after|following) [a|an|first|starting] <term>|(among|in) (<new>|<term>|<patients> (with|on|taking)))": (
        "Name the outcome, as in “stroke-free survival after …” or “the 5-year risk of stroke, using Kaplan-Meier”."
    ),
    "(i|we) meant": "The request corrects itself. Ask it anew, with only what you meant.",
    "~switch|switching & (count|counts|counted|treated) as (continuing|continuation|persistent|persistence)": (
        "Name the drugs that count as continuing, as in “stopped statins”."
    ),
    "new use (episodes|starts)": "The planner counts new users. For starts, ask for prescriptions “with a washout”.",
    f"((<people>|<visit>) with|had|have|has|of) [a|an] non §condition ({_END}|in|and|or|who)": (
        "Name the kinds that count, or say “… other than …”."
    ),
    "many (women|men) and <stage.child>": "Join them with “or”, or compare them with “versus”.",
    f"(had|have) §condition only in §year {_END}": "Say “in 2020”, or “in 2020 but not before 2020”.",
    "in [at least] <quantity> [<or_more>] (different|separate|distinct) [calendar] (years|months)": (
        "The planner cannot count years or months with a record. Say “at least 365 days apart”."
    ),
    f"many <patients> (got|received|took) §drug first {_END}": "Say first of which drugs, or after which diagnosis.",
    f"<visit.emergency> followed by [a|an] <visit.inpatient> {_END}": "Say how soon, as in “within 1 day”.",
    "((<incidence>|rate|<risk>) of|time to) [a|an|first]"
    " ((§condition|<death>) or [first|a|an] <visit> (for|with) §condition"
    "|§condition <visit> or (<death>|§condition)|<visit> for §condition or <death>)": (
        "A stay for an illness cannot be joined with another outcome here. Ask “what percentage … within a year?”."
    ),
    f"<prevalence> of §condition [, §condition] [, §condition] [,] and §condition ({_END}|among|at|by|{_IN_WHOM})": (
        "Ask for one illness at a time, or say “both”. Table 1 gives the commonest at baseline."
    ),
    "(on|received|receive|to|started|got) §condition (treatment|therapy) (.|?|,|at|within|in|after)"
    "|treated for §condition within <quantity>": ("Name the treatment, as in “alendronate or risedronate”."),
    "many|number & (on|taking) §drug [in] (each|every|per|by) (month|quarter)": (
        "A series counts prescriptions by their first day. Say “were prescribed …”."
    ),
    "<stat> number of (conditions|comorbidities)": "Say “diagnoses”, or “different conditions”.",
    f"<incidence>|rate & (§condition <patients>|<patients> with §condition) before"
    f" (<verb.starting>|they <verb.started>) [a|an|any] §drug {_END}": (
        "Say “censoring at …”, for the time until a drug is started."
    ),
    "^ [what (is|was)] [the] <mortality> (from|due to) §condition (.|?|in|by|per)": _NO_CAUSES,
    "^ how often (is|are) §condition followed by": "Ask what percentage of patients with it, or of its episodes, had …",
    "many & (living|lived) with §condition [in] (each|every|per|by) year": "Ask for the annual prevalence.",
    "§condition deaths per §number (in|by|.|?|people|population)": _NO_CAUSES,
    "(many|of) §condition deaths|§condition <mortality> per §number (in|by)": _NO_CAUSES,
    "still (on|taking) §drug (<monotherapy>|alone)": "Say “still on …, with no … in the year after starting it”.",
    "(many|<percentage>) [of] [the] <people> [who] [have|had] (left|leave) (the|our) <data>": (
        "Say “observed in 2021 but not in 2022”."
    ),
    "(clinic|service|programme|program) for [older] (<stage>|<sex>) . how many <patients>": (
        "It is unclear whether the first sentence limits who is counted. Say who in the question."
    ),
    "<incidence>|rate & (all|every|each) (treatment|exposure) (episodes|episode|courses|periods)": (
        "Time on treatment is that of each patient's first course. To join courses, allow a longer gap."
    ),
    "<incidence>|rate|<risk> & ~count (every|each|all) (<noun.drug>|<nouns.drug>) (.|?|,)"
    " & (of|after) (a|an|each|every) §drug": (
        "Patients are followed from one start. Ask “what share of prescriptions of … were followed by … within …?”."
    ),
    "§drug (start|initiation) (until|to) <quantity> <unit> after": (
        "Say “on treatment, censoring 60 days after supply runs out”."
    ),
    "while (on|taking) §drug (+|&) §drug": "The planner reads the time on one drug. Ask for each apart.",
    "<prevalence> of [baseline] §condition \\( §measurement <compare> §number [§word] [/] [§word] ,": (
        "Ask for the lab value itself, as in “what percentage had a last hemoglobin below 12?”."
    ),
    "(first|last) <quantity> <unit> of §year": "Give the dates, as in “from July 2024 to December 2024”.",
    "used to (be|take|use)": "Say “stopped …”, or name the time, as in “before 2020 but not since”.",
    "<prevalence> of §condition at (age|ages|the age of) §number [<to> §number] (.|?|by)": (
        "Say “among patients aged 50 in 2020”."
    ),
    "(by|per|each) (year|years|month|months|quarter) (since|after|before) (<term>|<verb.starting>|death|their)"
    "|(by|per|each) (month|quarter) in the [<quantity>] <unit> (after|before)": (
        "A breakdown is by the calendar. Ask for each stretch, as in “from day 366 to day 730”."
    ),
    "duration of §condition (at|before|in <patients> (<verb.starting>|who <verb.started>))": (
        "Say “the time from their first … to …”."
    ),
    "(are|is|were) (about|going) to (start|have|get|be|undergo)": "The records say what happened, not what will.",
    "§include (if (<sex>|on|taking|they)|for <sex> (:|,)|<sex> must)"
    "|<term> [.] §include <people> (on|with|taking) <term> must": (
        "The planner reads no conditions. Say who is left out, as in “Exclusion: women aged 55 or younger”."
    ),
    "§include with or without": "Leave out an item that limits nobody.",
    "§exclude <concurrent> §drug and §drug": "Say “aspirin together with clopidogrel”.",
    "§number \\( or <compare>|§measurement <compare> §number [,] or <compare> §number (with|if)": (
        "Give each alternative in full, as in “BMI over 30, or BMI over 27 with hypertension”."
    ),
    "(many|<percentage> of) (<people>|<term>) & (had|got|took|filled) [a|an|at least (one|1)] (<visit>|<term>) [<noun>]"
    " [in] every (year|quarter|month) (from|between|since|in|of)"
    "|at least (one|1) (<visit>|<term>) [<noun>] in each year from": (
        "Say “by year”, or name each year that is required."
    ),
    "how many|what <percentage> & (had|have|has|got|with) [a] (more|fewer|<higher>) (<term>|<visit>|<nouns>)"
    " & than (in|of|before|after|<term>|<visit>)": "The planner cannot compare two figures of each patient.",
    "from §drug [at] §number <mass> to §number": "Say “took 40 mg, and later 80 mg”, with the drug's name in each.",
    "(<incidence>|rate|<risk>|<mortality>) & (in|among|for) (past|previous|former) [§drug] <users>": (
        "Say from when they are followed, as in “after stopping …”."
    ),
    "<setting> (<versus>|or) <setting> (§condition|diagnosis) & <other_measure>|rate & <versus>": (
        "Name each group in full, as in “inpatient pneumonia versus outpatient pneumonia”."
    ),
    "(by|according to) (age [<band>] , (sex|gender)|(sex|gender) , age) (,|[,] and) [<prior>] <term>": (
        "Ask for groups “with and without” it."
    ),
    "cumulative incidence & as a (crude|plain|simple) <percentage>": "Ask “what percentage had … within …?”.",
    "(.|?|,) [and] (<sex>|<stage>|<minor>) (too|as well)": "They are counted anyway. Leave those words out.",
    "(out of|of|in) every (five|ten|5|10|20) (<people>|§condition) & how many": "Ask for the percentage.",
    "(were|was|and) discharged within <quantity> <unit>": (
        "Give the length of the stay, as in “admissions that lasted at most 2 days”."
    ),
    f"<term> [diagnosed|<logged>] (more than|at least|over) §number (days|hours) after admission {_END}": (
        "A record of any later time would count. Add “during the stay”."
    ),
    "<dead> on §procedure|and left (without|with|on) [a|an] §drug": "Say when, as in “within 30 days after”.",
    "(had|have) both (§procedure|§condition) (.|?)": "The records do not tell the side. Say “at least 2”.",
    "number of <patients> and [of] (<nouns>|<visit>)": "Ask for one number at a time.",
    f"~reach [the] age [of] §number {_END}": "Say “were aged at least … in 2020”, or “died at age … or older”.",
    f"(diagnoses|codes) (,|with) at least (one|1) <setting> {_END}": "Say “…, and an inpatient diagnosis of …”.",
    "how & , and (which|what) one": "Ask one question at a time.",
    "how (many <unit>|long) (earlier|before [that]) (was|were|did)": "Say “the time from their first … to …”.",
    "^ (was|were|is|are) & <term> & ? (give|report|show) the <percentage> among": (
        "Ask it in one sentence, as in “Among …, what percentage had …?”."
    ),
    "(had|have) (a repeat|another|a second) §procedure or [a|an] §procedure": "Ask for one outcome at a time.",
    "(do|run) (that|this) for <people>": "It is unclear what “that” is. Ask the whole question in one sentence.",
    "days & (average|typical) patient (spend|spends) in [the] hospital": "Ask for the mean or total length of stay.",
    "§drug alone , §drug alone": "Compare them with “versus”, one pair at a time.",
    "(<patients> (with|on|taking) <term>|<term> <patients>) by (visit type|type of visit)": (
        "It is unclear which visits are meant. Say “diagnoses of … by care setting”, or “visits of patients with …”."
    ),
    "(percentages|proportions|shares) (had|have|were|used|took|received) & <term> , <term> [, <term>] [,] and <term>": (
        "Ask for one at a time, or name them as rows of Table 1."
    ),
    "<incidence>|rate & (in|among|after) (<term>|<new>|<patients> (with|on))"
    " & by (year|month|quarter) of (initiation|entry)": (
        "A rate is broken down by the calendar. For years of entry, compare periods with “versus”."
    ),
    "<incidence>|rate of §condition after & per §number (procedures|surgeries|operations)": _AS_A_SHARE,
    f"<incidence> & within <quantity> <unit> & per §number <patients> {_END}": _AS_A_SHARE,
    "(<incidence>|rate) of (§condition|<visit>) (in|among) (§condition <patients>|<patients> with §condition)"
    " in the [<quantity>] <unit> before": "Time at risk cannot end at the index. Ask for the mean number per patient.",
    f"<mortality> (among|in|of) §procedure <patients> in §year {_END} & ^ [what (is|was)] [the] <mortality>": (
        "Say within what time, or ask for a rate “per 1,000 person-years”."
    ),
    f"<attend.emergency>|<visit.emergency> & ((but|and) [were] not|without being) <admitted> {_END}": (
        "Say how soon, as in “with no admission within 1 day after it”."
    ),
    f"§condition & (started|began) [on] §drug first {_END}": "Say “as first-line treatment”, or before what.",
    "many|<percentage> & (had|have|with) [a|an] (<term>|<visit>) [<noun>] in each of §year (,|and) §year": (
        "Say “in 2018 and in 2019” for both, or “by year”."
    ),
    "(top [§number]|<commonest>) (<comorbidities>|<nouns.condition>) & , <excluding> §condition (.|?)": (
        _ROWS_OR_PATIENTS
    ),
    "(top [§number]|<commonest>) <nouns.drug> & , <excluding> §drug (.|?)": _ROWS_OR_PATIENTS,
    "(many|number of) [<term>] (<visit>|<nouns>) [in §year] , <excluding> (those (for|with) <term>|<visit>)": (
        _ROWS_OR_PATIENTS
    ),
    f"(many|number of) §drug <nouns> & <excluding> §drug {_END}": _ROWS_OR_PATIENTS,
    f"<stay> & <excluding> deaths {_END}": "Say “discharged alive”, or “excluding patients who died”.",
    "^ [the] <percentage> of [all] (§measurement <nouns.measurement> [<be>] <compare>|prescriptions (for|of))": (
        "A percentage is of patients, not of records."
    ),
    "§measurement <compare> §number (in|for) <sex> (or|and|,) <compare> §number": (
        "Give each in full, as in “women with a hemoglobin below 12, or men with a hemoglobin below 13”."
    ),
    "^ §condition , §drug or §drug ,": "It is unclear what “or” joins. Say “with … who take … or …”.",
    "should (have|get) (a|an) <term> (every|each|a) year": "Name the patients and the year in the question itself.",
    "(a|an) (drop|fall|rise|increase|decrease) (in|of) §measurement": (
        "The planner gives the mean change in a value, and does not pick patients by theirs."
    ),
    f"after §procedure (during|in) the same (<visit.inpatient>|stay) {_END}": "Say “during an admission for …”.",
    "recent (<term>|<visit>) (<before>|when) (their|a|the|they|<verb.starting>|<term>)": (
        "Say how recent, as in “in the 90 days before”."
    ),
    f"(postoperative|post op|postop) §condition {_END} & ^ what <percentage>": "Say how soon, as in “within 30 days”.",
    f"time from [the|an] <visit> to §procedure {_END}": "Name the visit, as in “from an admission for MI”.",
    f"^ number of <patients> on §drug , §drug [, §drug] [,] and §drug {_END}": "Say “each of”, “any of” or “all of”.",
    "one in how many": "Ask for the percentage.",
    "how many (<visit>|<nouns>) (did|does|do) each": "Ask for the mean number per patient.",
    "(whose|many (<people>|§condition)) first ((drug|medication) (was|is) §drug|<visit> (was|is) for)": (
        "Ask for the first drug after a diagnosis, or name a class, as in “whose first statin was …”."
    ),
    "after [at least|more than] <quantity> <unit> (of|on) §drug & how many": (
        "Give each limit apart, as in “took it for at least a year, and had … at least a year after starting it”."
    ),
    "(number of|how many|<quantity> [<or_more>]) [§drug] refills": "Say how many prescriptions, the first included.",
    "(diagnoses|prescriptions) [of <term>] , [at least] one [of them] (in|within)": (
        "Give each as a criterion, as in “at least 2 diagnoses of …, and a diagnosis of … in the year before”."
    ),
    f"lifetime <risk>|<risk> of [developing] [a|an] <term> by [the] age [of] §number {_END}"
    "|<risk> of [developing] [a|an] (<term>|dying|death) (between [the] (age|ages)|from age)": (
        "A risk is counted from a record, not from birth. Ask for the prevalence among those of some age in a year."
    ),
}


def check_settled(tokens: Sequence[Token]) -> None:
    whole = [Token("^", "^"), *tokens, Token(".", ".")]
    for patterns, why in _WHY.items():
        if has_each(patterns, whole):
            raise Unanswerable(why)
    cancers = [at for at, token in enumerate(tokens) if token.topics and "malignant" in token.topics[0].name.lower()]
    for at in (
        at
        for at in cancers
        if len({tokens[n].topics for n in cancers}) > 1 and tokens[at].typed.lower() in ("cancer", "malignancy")
    ):
        if has("second|another|a new", tokens[max(at - 2, 0) : at]):
            raise Unanswerable("A further record of the same cancer would count. Name the other kinds.")
