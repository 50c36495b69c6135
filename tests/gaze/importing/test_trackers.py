import csv

import numpy as np
import pytest

from uiscope.errors import InputError
from uiscope.gaze.importing.logs import read_log

FULL_HD = (1920, 1080)


def rows_of(fixations):
    return np.column_stack([fixations.x, fixations.y, fixations.start_ms, fixations.duration_ms])


@pytest.fixture
def exports(real_data):
    return real_data / "gaze/tracker-exports/raw"


def test_gazepoint_fractions_are_of_the_monitor_on_which_the_image_is_letterboxed(exports, put, imported):
    log = exports / "gazepoint_User1_fixations.csv"
    image = put("NewMedia0.png", (270, 540))
    summary, dataset = imported(log, images=image.parent, screen=FULL_HD)
    with log.open() as file:
        across = [float(row["FPOGX"]) * 1920 for row in csv.DictReader(file)]
    on_image = sum(690 <= x < 1230 for x in across)
    assert (summary.fixations, summary.outside) == (on_image, 48 - on_image)
    assert 0 < on_image < 48
    first = rows_of(dataset.stimuli[0].fixations)[0]
    assert first == pytest.approx([(0.43988 * 1920 - 690) / 2, 0.44991 * 540, 0, 230.07])
    with pytest.raises(InputError, match="--screen"):
        imported(log, images=image)


def test_gazepoint_samples_give_each_fixation_once(put, imported):
    header = "MEDIA_NAME,FPOGX,FPOGY,FPOGS,FPOGD,FPOGID,FPOGV,\n"
    final = "a.png,0.5,0.25,0.1,0.2,1,1,\n"
    put("images/a.png", (192, 108))
    put(
        "User 1_all_gaze.csv",
        f"{header}a.png,0.4,0.2,0.1,0.1,1,1,\n{final}a.png,0,0,0.1,0.2,1,0,\na.png,0,0,1,0,2,0,\n",
    )
    summary, dataset = imported(screen=FULL_HD)
    assert rows_of(dataset.stimuli[0].fixations).tolist() == [[96, 27, 100, 200]]
    assert summary.invalid == 1
    put("User 1_fixations.csv", header + final)
    assert imported(screen=FULL_HD)[1].stimuli[0].fixations.participant.tolist() == ["User 1"]


def test_begaze_events_have_a_row_per_eye(exports):
    (viewing,) = read_log(exports / "smi_begaze35_events.head400.txt").viewings
    fixations = viewing.fixations
    assert (viewing.stimulus, set(fixations.participant)) == ("mt430pn56168-scrrec.avi", {"MT430PN56168"})
    assert len(fixations) == 93  # from 93 rows of each eye
    assert rows_of(fixations)[0] == pytest.approx([951.83, 791.40, 93.63, 241.786])
    assert rows_of(fixations)[16, [0, 1, 3]] == pytest.approx([(924.67 + 923.06) / 2, 500.595, 467.164])
    assert (fixations.start_ms[1:] >= (fixations.start_ms + fixations.duration_ms)[:-1]).all()


def test_begaze_messages_tell_the_stimuli_of_one_file_apart(put):
    lines = [
        "[BeGaze]\nSubject:\tP1\n\nTable Header for Fixations:",
        "Event Type\tTrial\tNumber\tStart\tEnd\tDuration\tLocation X\tLocation Y",
        "UserEvent\t1\t1\t1000000\t# Message: a.png",
        "Fixation L\t1\t1\t1100000\t1300000\t200000\t10\t20",
        "UserEvent\t2\t1\t5000000\t# Message: b.png",
        "UserEvent\t2\t2\t5000500\t# Message: UE-keypress space",
        "Fixation R\t2\t1\t5200000\t5300000\t100000\t30\t40",
    ]
    viewings = read_log(put("events.txt", "\n".join(lines))).viewings
    found = {viewing.stimulus: rows_of(viewing.fixations).tolist() for viewing in viewings}
    assert found == {"a.png": [[10, 20, 100, 200]], "b.png": [[30, 40, 200, 100]]}


def test_begaze_event_statistics(put):
    header = [
        "Stimulus",
        "Participant",
        "Category",
        "Eye L/R",
        "Event Start Trial Time [ms]",
        "Event Duration [ms]",
    ]
    table = [
        [*header, "Fixation Position X [px]", "Fixation Position Y [px]"],
        ["a.png", "P1", "Fixation", "Left", 0, 200, 100, 300],
        ["a.png", "P1", "Saccade", "Left", 200, 30, "-", "-"],
        ["a.png", "P1", "Fixation", "Left", 230, 100, 0, 0],
        ["a.png", "P1", "Fixation", "Right", 10, 200, 110, 310],
        ["a.png", "P1", "Fixation", "Right", 230, 100, 500, 600],
        ["a.png", "P2", "Fixation", "Right", 10, 200, 7, 8],
    ]
    (viewing,) = read_log(put("statistics.txt", table)).viewings
    assert rows_of(viewing.fixations).tolist() == [[105, 305, 0, 210], [500, 600, 230, 100], [7, 8, 10, 200]]


def test_begaze_raw_data_has_a_row_per_sample(exports):
    path = exports / "smi_begaze_rawdata.head200.txt"
    with path.open() as file:
        samples = [
            row
            for row in csv.DictReader(file, delimiter="\t")
            if row["Category Binocular"] == "Visual Intake"
        ]
    third = [
        float(row["Point of Regard Binocular X [px]"]) for row in samples if row["Index Binocular"] == "3"
    ]
    (viewing,) = read_log(path).viewings
    assert len(viewing.fixations) == len({row["Index Binocular"] for row in samples})
    assert viewing.fixations.x[2] == pytest.approx(np.mean(third))


def test_pro_lab_has_a_row_per_sample_and_glasses_are_mapped_onto_a_snapshot(exports, put, imported):
    image = put("geostul_snap.jpg", (1600, 900))
    _, dataset = imported(exports / "tobii_prolab_glasses.excerpt.tsv", images=image.parent)
    ((x, y, _, duration),) = rows_of(dataset.stimuli[0].fixations)
    assert (x, y) == (1213, 735)
    assert 400 < duration < 922  # part of the unmapped fixation, and not in microseconds


MEDIA_AREA = {
    "Presented Media position X (DACSpx)": 800,
    "Presented Media position Y (DACSpx)": 100,
    "Presented Media width": 200,
    "Presented Media height": 400,
}


@pytest.mark.parametrize(
    ("clock", "tick", "position"),
    [
        ("Recording timestamp", 8, {"Fixation point X": 850, "Fixation point Y": 400, **MEDIA_AREA}),
        (
            "Recording timestamp",
            8000,
            {"Fixation point X (MCSnorm)": "0,25", "Fixation point Y (MCSnorm)": "0,75"},
        ),
        (
            "Recording timestamp [\u03bcs]",
            8000,
            {
                "Fixation point X [DACS px]": 825,
                "Fixation point Y [DACS px]": 810,
                "Recording resolution width": 1920,
                "Recording resolution height": 1080,
            },
        ),
    ],
)
def test_pro_lab_on_a_screen(put, imported, clock, tick, position):
    put("images/a.png", (100, 200))
    header = [
        clock,
        "Participant name",
        "Presented Media name",
        "Eye movement type",
        "Eye movement type index",
    ]
    kinds = ["Saccade", "Saccade", "Fixation", "Fixation", "Fixation"]
    samples = [
        [(50 + at) * tick, "P1", "a.png", kind, 1, 24, *position.values()] for at, kind in enumerate(kinds)
    ]
    put("export.tsv", [[*header, "Gaze event duration", *position], *samples])
    assert rows_of(imported()[1].stimuli[0].fixations).tolist() == [[25, 150, 16, 24]]


def test_tobii_studio_names_no_stimulus(exports, put, imported):
    log, image = exports / "tobii_studio2_P62-Fixation-Data.tsv", put("applet.png", (1280, 1024))
    summary, dataset = imported(log, images=image)
    assert summary.fixations + summary.outside == 1500 - 18
    assert rows_of(dataset.stimuli[0].fixations)[1].tolist() == [616, 453, 549, 550]
    assert dataset.stimuli[0].fixations.participant[0] == "P106"
    put("another.png", (10, 10))
    with pytest.raises(InputError, match="do not say which image"):
        imported(log, images=image.parent)


PRO_LAB = ["Participant name", "Presented Media name", "Eye movement type", "Eye movement type index"]
PRO_LAB += ["Fixation point X (MCSnorm)", "Fixation point Y (MCSnorm)"]


def pro_lab(put, clock, times, names=("Zoë",) * 3):
    rows = [[time, name, "a.png", "Fixation", 1, 0.5, 0.5] for time, name in zip(times, names, strict=True)]
    return put("export.tsv", [[clock, *PRO_LAB], *rows])


def test_a_respelled_participant_is_the_same_one_in_a_file_and_across_files(put, imported):
    put("images/a.png", (100, 200))
    pro_lab(put, "Recording timestamp", [0, 8, 16], ["Zoë", "ZOE\u0308", "Zoë"])
    put("more.csv", "image,participant,x,y\na.png,zoë.,5,5\n")
    summary, dataset = imported()
    assert (summary.participants, summary.fixations) == (1, 2)
    assert dataset.stimuli[0].fixations.duration_ms[0] == 16


@pytest.mark.parametrize(
    ("unit", "start", "step"),
    [
        ("", 1_700_000_000_000, 8),
        ("", 1_700_000_000_000_000, 8000),
        (" [s]", 0.25, 0.008),
        (" [us]", 0, 8000),
    ],
)
def test_any_clock_gives_milliseconds(put, unit, start, step):
    log = pro_lab(put, f"Recording timestamp{unit}", [start + step * at for at in range(3)])
    assert rows_of(read_log(log).viewings[0].fixations)[0, 2:] == pytest.approx([0, 16])


@pytest.mark.parametrize(("unit", "step"), [("", 0.008), ("", 8_000_000), (" [ticks]", 8)])
def test_a_clock_of_unknown_unit_is_refused(put, unit, step):
    with pytest.raises(InputError, match=r"Put the unit in the header|Export them in ms"):
        read_log(pro_lab(put, f"Recording timestamp{unit}", [1_700_000_000 + step * at for at in range(3)]))


def test_a_start_by_the_clock_is_refused(put):
    with pytest.raises(InputError, match="line 2: the start, 1700000000000, is a clock's time"):
        read_log(put("fixations.csv", "image,x,y,start_ms\na.png,5,5,1700000000000\n"))


@pytest.mark.parametrize(
    ("name", "delimiter"),
    [("smi_begaze35_events.head400.txt", ","), ("tobii_studio2_P62-Fixation-Data.tsv", "\t")],
)
def test_a_preamble_survives_a_spreadsheet(exports, tmp_path, name, delimiter):
    with (exports / name).open() as original, (tmp_path / "saved.csv").open("w", newline="") as saved:
        csv.writer(saved, delimiter=";", quoting=csv.QUOTE_ALL).writerows(
            csv.reader(original, delimiter=delimiter)
        )
    (before,), (after,) = (read_log(path).viewings for path in (exports / name, tmp_path / "saved.csv"))
    assert (after.stimulus, set(after.fixations.participant)) == (
        before.stimulus,
        set(before.fixations.participant),
    )
    assert np.array_equal(rows_of(after.fixations), rows_of(before.fixations))


def test_tobii_studios_points_are_on_the_picture_whatever_the_monitor(real_data, imported):
    study = real_data / "faults/tobii-studio-offset-twice"
    for options in {}, {"screen": (1280, 1024)}, {"screen": (1280, 1024), "placement": "actual"}:
        assert imported(study, **options)[1].stimuli[0].fixations.x.tolist() == [416, 561, 628, 714]


@pytest.mark.parametrize(
    ("size", "point", "degree"),
    [((100, 200), [30, 40], 40), ((200, 400), [60, 80], 80), ((100, 900), [30, 40], 40)],
)
def test_tobii_studio_3_has_a_row_per_sample(put, imported, size, point, degree):
    put("images/a.png", size)
    header = [
        "ParticipantName",
        "RecordingName",
        "MediaName",
        "MediaPosX (ADCSpx)",
        "MediaWidth",
        "MediaHeight",
    ]
    header += ["RecordingTimestamp", "FixationIndex", "GazeEventType", "GazeEventDuration"]
    header += ["FixationPointX (MCSpx)", "FixationPointY (MCSpx)"]
    samples = [["", "Saccade", 8, "", ""], *[[1, "Fixation", 16, 30, 40]] * 2, [2, "Fixation", 8, "", ""]]
    rows = [
        ["P1", recording, "a.png", 910, 100, 200, onset + 8 * at, *sample]
        for recording, onset in (("Rec 01", 5000), ("Rec 02", 9000))
        for at, sample in enumerate(samples)
    ]
    put("export.tsv", [header, *rows])
    summary, dataset = imported(screen=FULL_HD, pixels_per_degree=40)
    assert rows_of(dataset.stimuli[0].fixations).tolist() == [[*point, 8, 16]] * 2
    assert (summary.invalid, summary.participants, summary.pixels_per_degree) == (2, 1, degree)


def starts(log):
    return {each.stimulus: each.fixations.start_ms.round(3).tolist() for each in read_log(log).viewings}


def test_gazepoints_running_clock_becomes_time_since_onset(real_data):
    assert starts(real_data / "faults/gazepoint-tracker-clock/p1.tsv") == {"": [0, 1000, 4000]}


@pytest.mark.parametrize(
    ("shown", "clock", "expected"),
    [
        ("aabb", [0.2, 3, 0.3, 2], {"a": [200, 3000], "b": [300, 2000]}),
        ("aabb", [0, 3, 7, 9], {"a": [0, 3000], "b": [0, 2000]}),
        ("aaba", [500, 503, 507, 509], {"a": [0, 3000, 0], "b": [0]}),
        ("aa", [500, 503], {"a": [0, 3000]}),
    ],
)
def test_gazepoints_clock_may_or_may_not_restart_with_each_stimulus(put, shown, clock, expected):
    header = ["MEDIA_NAME", "FPOGS", "FPOGID", "FPOGX", "FPOGY", "FPOGD", "FPOGV"]
    rows = [[*row, at, 0.5, 0.5, 0.2, 1] for at, row in enumerate(zip(shown, clock, strict=True))]
    assert starts(put("p1.csv", [header, *rows])) == expected


def test_an_image_shown_again_is_timed_from_its_new_onset(put):
    rows = [[8 * at, "P1", name, "Fixation", at, 0.5, 0.5] for at, name in enumerate("aabaa")]
    log = put("export.tsv", [["Recording timestamp [ms]", *PRO_LAB], *rows])
    assert starts(log) == {"a": [0, 8, 0, 8], "b": [0]}


def test_a_snapshot_is_timed_from_when_gaze_was_first_mapped_onto_it(put):
    header = ["Recording timestamp [ms]", "Eye movement type", "Eye movement type index"]
    header += [f"Mapped {name} [s]" for name in ("eye movement type", "eye movement type index")]
    header += ["Mapped fixation X [s]", "Mapped fixation Y [s]"]
    mapped = {0: [], 60_000: ["Saccade", 1], 60_020: ["Fixation", 1, 5, 5]}
    rows = [[time, "Fixation", 1, *cells] for time, cells in mapped.items()]
    assert starts(put("glasses.tsv", [header, *rows])) == {"s": [20]}


def test_begazes_clock_may_restart_with_each_trial(put):
    lines = [
        "[BeGaze]\nEvent Type\tTrial\tNumber\tStart\tEnd\tDuration\tLocation X\tLocation Y",
        "UserEvent\t1\t1\t0\t# Message: a.png",
        "Fixation L\t1\t1\t100000\t300000\t200000\t10\t20",
        "UserEvent\t2\t1\t0\t# Message: b.png",
        "Fixation L\t2\t1\t200000\t300000\t100000\t30\t40",
    ]
    assert starts(put("events.txt", "\n".join(lines))) == {"a.png": [100], "b.png": [200]}


def test_the_rate_that_tells_the_unit_is_of_one_recording(put):
    rows = [
        [1_700_000_000_000_000 + 833 * at + 40 * person, person, "a", "Fixation", at // 2, 0.5, 0.5]
        for person in range(20)
        for at in range(4)
    ]
    assert starts(put("export.tsv", [["Recording timestamp", *PRO_LAB], *rows])) == {"a": [0, 1.666] * 20}


@pytest.mark.parametrize("ticks", [1, 1000])
def test_an_export_cut_down_to_a_row_per_fixation_keeps_its_times(put, ticks):
    rows = [[600 * at * ticks, 250_000, "P1", "a", "Fixation", at, 0.5, 0.5] for at in range(2)]
    log = put("export.tsv", [["Recording timestamp", "Gaze event duration [\u00b5s]", *PRO_LAB], *rows])
    assert rows_of(read_log(log).viewings[0].fixations)[:, 2:].tolist() == [[0, 250], [600, 250]]


def test_a_copy_of_an_export_is_not_another_participant(exports, put, imported):
    put("images/NewMedia0.png", (192, 108))
    text = (exports / "gazepoint_User1_fixations.csv").read_text()
    logs = put("p1.csv", text), put("Copy of p1.csv", text.replace(",", ";"))
    for sources in (), logs:
        summary, _ = imported(*sources, screen=FULL_HD)
        assert (summary.participants, summary.fixations + summary.outside) == (1, 48)
        assert [(each.name, each.reason) for each in summary.skipped] == [
            ("Copy of p1.csv", "a copy of p1.csv")
        ]


def test_a_respelled_kind_of_event_does_not_split_a_fixation(put):
    rows = [[8 * at, "P1", "a", kind, 1, 0.5, 0.5] for at, kind in enumerate(["FIXATION", "Fixation"])]
    assert starts(put("export.tsv", [["Recording timestamp", *PRO_LAB], *rows])) == {"a": [0]}
