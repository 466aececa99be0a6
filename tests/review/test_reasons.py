from tests.review.conftest import ALL, OPEN_ENDED, WINDOW

OVER_18 = "How many patients over 18 have atopic dermatitis?"


def test_one_given_reading_is_not_called_clear_and_both_troubles_are_named(workbench, document):
    headline = workbench.assess(document([WINDOW, WINDOW, OPEN_ENDED, "SELECT nothing FROM person"])).verdict.headline
    assert all(words in headline for words in ("not every query ran", "disagree", "Ambiguity was not measured"))
    asked = workbench.ask(OVER_18, ["How many patients have asthma?"], 1)
    for review in (workbench.assess(document([ALL, ALL])), asked):
        assert "clear" not in review.verdict.headline


def test_pasted_queries_are_matched_with_the_planners_readings(workbench, document):
    second = workbench.ask(OVER_18, samples=1).run.interpretations[1]
    review = workbench.assess(document([second.samples[0].sql, ALL], question=OVER_18))
    said = review.to_json()["planner_readings"]
    assert said[0].startswith("No query gives")
    assert said[1] == f"Query 1.1 gives the answer of the planner's reading 2 of 3: “{second.text}”"
    assert said[-1].startswith("Query 1.2 gives an answer that none")


def test_a_dissent_is_compared_with_the_closest_agreeing_sample(workbench, document):
    count = "SELECT COUNT(DISTINCT p.person_id) AS n FROM person p {} death d ON d.person_id = p.person_id"
    stepwise = (
        "WITH dead AS (SELECT DISTINCT person_id FROM death WHERE death_date IS NOT NULL) "
        "SELECT COUNT(*) AS n FROM person WHERE person_id IN (SELECT person_id FROM dead)"
    )
    review = workbench.assess(document([stepwise, count.format("JOIN"), count.format("LEFT JOIN")]))
    assert "Query 1.3 against 1.2" in review.run.dissent
    assert "join" in review.run.dissent.lower()
    assert workbench.telling_pair(review.id) == ("1.2", "1.3")
