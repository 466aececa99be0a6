"""Tiny patient tables, a question, and the rows that every engine must give."""

from tests.tiny import Patient as P

MALE = 8507
STROKE = ("stroke", "2010-06-01")
AROUND = [
    P([STROKE, ("heparin", "2010-05-01"), ("heparin", "2010-07-01")]),
    P([STROKE, ("heparin", "2010-06-01")]),
    P([STROKE, ("heparin", "2010-07-02"), ("stroke", "2012-01-01")], sex=MALE),
    P([("heparin", "2010-05-01")], sex=MALE),
]
AGES = [
    P([("asthma", "2018-01-01")], born=2000),
    P([("childhood asthma", "2005-01-01"), ("asthma", "2019-01-01")], born=2000, race=8516),
    P([("asthma", "2005-01-01")], born=1950, sex=MALE),
    P(born=1950, sex=0),
]
EXPOSED = [
    P([("aspirin", "2000-01-01", "2000-03-01"), STROKE]),
    P([("aspirin 81 mg tablet", "2010-05-01", "2010-05-30"), ("aspirin", "2010-05-21", "2010-06-09"), STROKE]),
    P([("aspirin", "2020-12-01", "2020-12-31"), ("aspirin", "2020-10-03", "2020-11-01")]),
]
FOLLOWED = [
    P([("kidney disease", "2010-01-01"), ("death", "2010-04-11")], observed=(("2009-01-01", "2010-04-11"),)),
    P([("kidney disease", "2010-01-01")], observed=(("2010-01-01", "2010-07-20"),)),
    P([("kidney disease", "2010-01-01"), ("death", "2010-10-28")], observed=(("2009-01-01", "2010-10-28"),)),
    P([("kidney disease", "2010-01-01"), ("stroke", "2011-01-01")], observed=(("2009-01-01", "2012-01-01"),)),
]


def tablets(day, quantity, days):
    return "aspirin 81 mg tablet", day, {"quantity": quantity, "days_supply": days}


DOSED = [  # in mg a day
    P([tablets("2010-01-01", 30, 30), tablets("2011-01-01", 90, 30)]),  # 81, 243
    P([tablets("2010-01-01", 20, 10)], sex=MALE),  # 162
    P([tablets("2010-01-01", 0, 30), tablets("2012-01-01", 10, 30)]),  # unknown, 27
    P([tablets("2010-01-01", 30, 0), ("aspirin", "2010-01-01", {"quantity": 30, "days_supply": 30})]),  # unknown
]
PRESENT = [
    P([("asthma", "2010-07-01"), ("heparin", "2010-06-01", "2010-07-01"), ("heparin", "2011-07-02", "2012-07-01")]),
    P([("asthma", "2010-07-02"), ("heparin", "2010-06-01", "2010-06-30"), ("death", "2012-06-30")]),
    P([("asthma", "2005-01-01"), ("heparin", "2011-01-05")], observed=(("2010-07-02", "2011-07-01"),)),
    P([("heparin", "2010-06-01"), ("heparin", "2010-06-01"), ("heparin", "2010-09-30")], born=2000),
]
STAY = "inpatient visit"
ADMITTED = [  # for 7 and 8 days; 10; an unknown time, and 0
    P(
        [
            (STAY, "2010-01-01", "2010-01-08", 1),
            ("stroke", "2010-01-01", None, 1),
            (STAY, "2011-01-01", "2011-01-09", 2),
        ]
    ),
    P([(STAY, "2010-01-01", "2010-01-11", 3), ("stroke", "2010-01-02", None, 3)]),
    P([(STAY, "2010-01-01", None, 4), (STAY, "2012-01-01", "2012-01-01", 5)]),
]
EMPTY_MONTHS = [[f"{2010 + n // 12}-{n % 12 + 1:02}", 0] for n in range(6, 24)]
REPEATED = [P([*[("kidney disease", f"200{year}-01-01") for year in range(4)], STROKE])]
LABS = [
    P([("hba1c", "2010-01-01", 7.0), ("hba1c", "2011-01-01", 9.0), ("inpatient visit", "2010-01-01", "2010-01-05")]),
    P([("hba1c", "2010-01-01", 5.0), ("appendectomy", "2001-01-01")]),
]
SWITCHED = [
    P([("aspirin", "2010-01-01", "2010-01-10"), ("aspirin 81 mg tablet", "2010-01-01", "2010-01-10")]),
    P([("aspirin 81 mg tablet", "2010-01-01", "2010-01-10"), ("heparin", "2010-03-01", "2010-03-02")]),
    P([("aspirin", "2010-01-01", "2010-01-02"), ("heparin", "2010-02-01"), ("aspirin", "2010-04-01", "2010-04-02")]),
]
STAY = ("inpatient visit", "2010-01-01", "2010-02-01")
STAYS = [
    P([STAY, ("inpatient visit", "2010-03-03", "2010-03-04")]),
    P([STAY, ("inpatient visit", "2010-03-04", "2010-03-05"), ("death", "2010-03-05")]),
    P([("inpatient visit", "2010-01-01", "2010-01-01"), ("death", "2010-01-02")]),
]

CASES = [
    (SWITCHED, "How many patients took at least 2 different drugs?", [[2]]),
    (SWITCHED, "How many patients have at least 2 aspirin prescriptions?", [[2]]),
    (SWITCHED, "How many patients have at least 2 aspirin prescriptions on different days?", [[1]]),
    (SWITCHED, "How many patients have 3 prescriptions within a 90-day period?", [[1]]),
    (SWITCHED, "How many patients have 3 prescriptions within 89 days of each other?", [[0]]),
    (SWITCHED, "How many patients switched from aspirin to heparin?", [[1]]),
    (SWITCHED, "How many patients switched from aspirin to heparin in March 2010?", [[1]]),
    (SWITCHED, "How many patients switched from aspirin to heparin in 2011?", [[0]]),
    (SWITCHED, "How many patients took aspirin other than aspirin 81 mg tablet?", [[2]]),
    (SWITCHED, "How many patients are adherent to aspirin?", [[2]]),
    (SWITCHED, "How many patients were not adherent to heparin in the first year?", [[2]]),
    (STAYS, "How many patients were readmitted within 30 days?", [[1]]),
    (STAYS, "How many patients were hospitalized within 31 days after any discharge?", [[2]]),
    (STAYS, "How many patients died in hospital?", [[1]]),
    (SWITCHED, "What share of patients on aspirin are adherent, defined as PDC of at least 80%?", [[66.667, 2, 3]]),
    (AROUND, "In how many patients did heparin precede stroke?", [[1]]),
    (AROUND, "On average, how many days pass between a stroke and starting heparin?", [[31.0, 1]]),
    (AROUND, "How many patients had a second stroke within 2 years of the first?", [[1]]),
    (AROUND, "How many patients had a recurrent stroke within a year?", [[0]]),
    (AROUND, "How many patients had stroke or heparin but not both?", [[1]]),
    (AROUND, "How many women with stroke or men with heparin are there?", [[4]]),
    (AROUND, "What is the trend in stroke diagnoses?", [[2010, 3], [2011, 0], [2012, 1]]),
    (AGES, "How many patients had a second stroke or asthma?", [[1]]),
    (AGES, "At what age are women typically diagnosed with asthma?", [[11.5, 2]]),
    (AGES, "How many patients had asthma before their 18th birthday?", [[1]]),
    (FOLLOWED, "How many patients with kidney disease survived at least 250 days after diagnosis?", [[2]]),
    (FOLLOWED, "How many patients were continuously enrolled throughout 2010?", [[1]]),
    (LABS, "How many patients have a first HbA1c above 7?", [[0]]),
    (LABS, "How many patients had a last HbA1c above 6 in 2010?", [[1]]),
    (LABS, "How many patients whose last HbA1c was above 7?", [[1]]),
    (LABS, "How many patients have an HbA1c that exceeds 8?", [[1]]),
    (LABS, "How many patients with an HbA1c test were over 40?", [[2]]),
    (AROUND, "How many patients with stroke never took heparin before their stroke?", [[2]]),
    (AROUND, "How many patients never took heparin before their stroke?", [[2]]),
    (AROUND, "How many patients took heparin after a stroke?", [[2]]),
    (AROUND, "How many patients took heparin within 30 days after their stroke?", [[2]]),
    (AROUND, "How many patients took heparin before any stroke?", [[2]]),
    (AROUND, "How many patients took heparin but had no stroke?", [[1]]),
    (AROUND, "How many patients had neither stroke nor asthma?", [[1]]),
    (AROUND, "How many patients had at least 2 diagnoses of stroke?", [[1]]),
    (AROUND, "How many patients had a stroke, by sex?", [["female", 2], ["male", 1]]),
    (AROUND, "What share of heparin users later had a stroke?", [[50.0, 2, 4]]),
    (AROUND, "What percentage of patients with stroke are women?", [[66.667, 2, 3]]),
    (AROUND, "How many heparin prescriptions were there in 2010?", [[5]]),
    (AROUND, "What is the median time from stroke to heparin?", [[30.5, 2]]),
    (AROUND, "What is the minimum time from stroke to the same-day or next heparin?", [[0, 3]]),
    (AROUND, "Within 30 days after their stroke, for how many patients was heparin prescribed?", [[2]]),
    (AROUND, "Heparin in men - how many?", [[2]]),
    (AROUND, "How many patients had a stroke in 2010 but not in 2012?", [[2]]),
    (AROUND, "Excluding men, how many patients had a stroke?", [[2]]),
    (AROUND, "What is the mean time between successive prescriptions of heparin?", [[61.0, 1]]),
    (AROUND, "What is the average number of stroke diagnoses per patient?", [[1.0, 4]]),
    (AROUND, "How many patients had a stroke, by month?", [["2010-06", 3], *EMPTY_MONTHS, ["2012-01", 1]]),
    (AROUND, "How many patients had at least two of stroke, heparin and asthma?", [[3]]),
    (AGES, "How many patients 18 or older have asthma?", [[2]]),
    (AGES, "How many patients were over 18 at any asthma diagnosis?", [[2]]),
    (AGES, "How many patients were over 18 at their first asthma diagnosis?", [[1]]),
    (AGES, "How many patients currently over 18 have asthma?", [[3]]),
    (AGES, "How many patients have childhood asthma?", [[1]]),
    (AGES, "How many patients are not male?", [[3]]),
    (AGES, "How many black women had asthma before age 10?", [[1]]),
    (AGES, "How many patients are there by sex?", [["female", 2], ["male", 1], ["other or unknown", 1]]),
    (AGES, "Age distribution of patients with asthma", [["0-9", 1], ["10-19", 1], ["50-59", 1]]),
    (AGES, "What is the mean and maximum age at first diagnosis of asthma?", [[26.0, 55, 3]]),
    (AGES, "What is the prevalence of asthma in 2005?", [[50.0, 2, 4]]),
    (AGES, "What is the point prevalence of asthma on 2018-06-01?", [[75.0, 3, 4]]),
    (
        AGES,
        "Annual prevalence of asthma from 2017 to 2019",
        [[2017, 50.0, 2, 4], [2018, 75.0, 3, 4], [2019, 75.0, 3, 4]],
    ),
    (AGES, "How many asthma diagnoses since 2018, with the year-on-year change?", [[2018, 1, None], [2019, 1, 0.0]]),
    (AGES, "What are the top 2 conditions?", [["asthma", 3], ["childhood asthma", 1]]),
    (EXPOSED, "How many patients had a stroke while taking aspirin?", [[1]]),
    (EXPOSED, "How many patients were on aspirin at the time of their stroke?", [[1]]),
    (EXPOSED, "How many patients are currently taking aspirin?", [[1]]),
    (EXPOSED, "How many patients took aspirin for at least 41 days in total?", [[2]]),
    (EXPOSED, "How many patients took aspirin for at least 90 days continuously?", [[1]]),
    (EXPOSED, "How many new users of aspirin with a 365-day washout are there?", [[2]]),
    (EXPOSED, "What is the minimum adherence to aspirin?", [[67.778, 3]]),
    (FOLLOWED, "What is the 1-year survival of patients with kidney disease?", [[37.5, 1, 1.097, 80.8, 300]]),
    (FOLLOWED, "How many patients died within 100 days after their kidney disease diagnosis?", [[1]]),
    (FOLLOWED, "How many patients with kidney disease have 365 days of prior observation?", [[3]]),
    # 100, 200, 300 and 365 days at risk.
    (FOLLOWED, "What is the incidence of stroke among patients with kidney disease?", [[378.497, 1, 2.642]]),
    (FOLLOWED, "What is the incidence of stroke in 2011 per 100 person-years?", [[None, 1, 0.0]]),
    # The first year of observation is left out: 100, 0, 300 and 365 days at risk.
    (FOLLOWED, "Incidence of stroke per 1,000 person-years with a 365-day washout", [[477.451, 1, 2.094]]),
    (REPEATED, "What is the risk of stroke among patients with kidney disease?", [[100.0, 1, 1]]),
    (LABS, "How many patients have an HbA1c above 7?", [[1]]),
    (LABS, "How many patients have an HbA1c of 5 or more and underwent appendectomy?", [[1]]),
    (LABS, "What is the mean HbA1c?", [[7.0, 2]]),
    (LABS, "What is the average length of stay?", [[4.0, 1]]),
    (DOSED, "What is the mean and median daily dose of aspirin?", [[128.25, 121.5, 3]]),
    (DOSED, "Average starting daily dose of aspirin, in micrograms", [[121500.0, 2]]),
    (DOSED, "Maximum daily dose of aspirin by sex", [["female", 243.0, 2], ["male", 162.0, 1]]),
    (DOSED, "How many patients took more than 162 mg of aspirin a day?", [[1]]),
    (DOSED, "How many patients took aspirin 27 mg daily?", [[1]]),
    (DOSED, "How many patients started aspirin at a daily dose of 100 mg or more?", [[1]]),
    (DOSED, "What share of patients on aspirin were ever prescribed at least 162 mg/day?", [[50.0, 2, 4]]),
    (
        PRESENT,
        "Prevalence of asthma on 1 July of each year from 2010 to 2012",
        [[2010, 33.333, 1, 3], [2011, 75.0, 3, 4], [2012, 50.0, 1, 2]],
    ),
    (
        PRESENT,
        "For each July 1st from August 2009 to 2012, what percentage of observed adults were on heparin?",
        [[2010, 50.0, 1, 2], [2011, 0.0, 0, 3], [2012, 100.0, 1, 1]],
    ),
    (
        PRESENT,
        "Heparin prescriptions per 1,000 people under observation, by quarter in 2010",
        [["2010-Q1", 0.0, 0, 3], ["2010-Q2", 1333.333, 4, 3], ["2010-Q3", 250.0, 1, 4], ["2010-Q4", 0.0, 0, 4]],
    ),
    (PRESENT, "Heparin users per 100 observed adults from 2010 to 2011", [[100.0, 3, 3]]),
    (PRESENT, "Monthly heparin users per 100 people in June 2010", [["2010-06", 100.0, 3, 3]]),
    (PRESENT, "Heparin prescriptions per 100 patients with asthma from 2010 to 2012", [[66.667, 2, 3]]),
    (ADMITTED, "How many admissions lasted longer than a week?", [[2]]),
    (ADMITTED, "How many admissions of 7 days or less were there?", [[2]]),
    (ADMITTED, "How many hospital stays with stroke lasted longer than a week?", [[1]]),
    (ADMITTED, "How many patients were hospitalised for between 8 and 9 days?", [[1]]),
    (ADMITTED, "What percentage of admissions for stroke lasted more than 7 days?", [[50.0, 1, 2]]),
    (ADMITTED, "Mean length of stay for admissions longer than 7 days", [[9.0, 2]]),
]


def rounded(rows):
    return [[round(cell, 3) if isinstance(cell, float) else cell for cell in row] for row in rows]
