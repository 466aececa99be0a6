import io
import zipfile

from tests.evidence.test_planned_evidence import finished, number


def opened(workbench, question):
    review = workbench.ask(question)
    term = workbench.evidence.editable(review.id)[0]
    listed = workbench.evidence.concepts(workbench.evidence.as_set(term))
    return review, term, {use.concept.name: use.concept.id for use in listed}


def counted(workbench, concept_set):
    return {use.concept.name for use in workbench.evidence.concepts(concept_set) if use.role != "excluded"}


def test_a_drug_goes_with_its_products_and_one_can_come_back(workbench):
    evidence = workbench.evidence
    parent, term, ids = opened(workbench, "How many patients took statins?")
    fewer = evidence.as_set(term, drop=[ids["simvastatin"]])
    worded = workbench.ask("How many patients took statins other than simvastatin?")
    assert number(finished(workbench, evidence.rerun_with(parent.id, fewer))) == number(worded) < number(parent)
    tablet = "simvastatin 10 MG Oral Tablet"
    assert counted(workbench, evidence.edited(fewer, add=[ids[tablet]])) == counted(workbench, fewer) | {tablet}
    assert evidence.edited(fewer, add=[ids["simvastatin"]]) == evidence.as_set(term)
    assert counted(workbench, evidence.as_set(term, drop=[ids["Statins"]])) == set(ids) - {"Statins"}


def test_what_the_wording_leaves_out_is_unticked_and_not_saved(workbench):
    evidence = workbench.evidence
    review, term, ids = opened(workbench, "How many patients took NSAIDs other than ibuprofen?")
    own = evidence.as_set(term)
    assert counted(workbench, own) == {name for name in ids if "ibuprofen" not in name.lower()} != set(ids)
    workbench.definitions.save(own, "team painkillers")
    assert number(workbench.ask("How many patients took team painkillers?")) == number(review)
    assert not evidence.overruled(term, own)
    assert evidence.overruled(term, evidence.edited(own, add=[ids["ibuprofen"]]))[0] == "ibuprofen"


def test_each_reading_keeps_its_own_set(workbench):
    narrow, wide = (
        f"Count patients who have a diagnosis of atopic dermatitis{how}." for how in (" (named concept only)", "")
    )
    parent = workbench.ask("How many patients have atopic dermatitis?", [narrow, wide])
    evidence = workbench.evidence
    (term,), asthma = evidence.editable(parent.id), evidence.search("asthma", "condition")[0].concept.id
    draft = evidence.rerun_with(parent.id, evidence.as_set(term, add=[asthma]))
    every = parent.run.interpretations[1].terms[0].concept_ids
    for before, after in zip(parent.run.interpretations, draft.interpretations, strict=True):
        had, has = (set(reading.terms[0].concept_ids) for reading in (before, after))
        assert (asthma in has, has & set(every)) == (True, had)
    assert len({reading.terms[0].concept_ids for reading in draft.interpretations}) == 2


def test_an_edited_set_is_named_wherever_its_number_is(workbench):
    parent, term, ids = opened(workbench, "How many patients took statins?")
    fewer = workbench.evidence.as_set(term, drop=[ids["simvastatin"]])
    child = finished(workbench, workbench.evidence.rerun_with(parent.id, fewer))
    said = "“Statins” is counted without simvastatin."
    assert [r.to_json()["interpretations"][0]["set_changes"] for r in (parent, child)] == [[], [said]]
    assert next(run for run in workbench.runs() if run.id == child.id).reason.startswith(said)
    workbench.approve(child.id, "1.1", "Ada")
    assert workbench.library.matching(parent.run.question)[0].approved_set_changes == (said,)
    with zipfile.ZipFile(io.BytesIO(workbench.audit.package(child.id))) as package:
        assert package.read("report.html").decode().count(said) == 2


def test_a_set_that_is_named_for_none_of_its_concepts_says_what_defines_it(workbench):
    _, term, _ = opened(workbench, "How many patients took simvastatin?")
    renamed = workbench.evidence.as_set(term).replace(name="Study drugs")
    assert renamed.difference == "“Study drugs” is defined as simvastatin."
