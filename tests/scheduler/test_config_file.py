import pytest

from cauce.model.problems import Problem, Refusal
from cauce.scheduler.files.configs import Config

CLEAN = "ops:\n  load:\n    config:\n      host: localhost\n      note: |\n        Łódź\n        two\n"


@pytest.fixture
def read(tmp_path):
    def read(*contents, suffix=".yaml"):
        paths = [tmp_path / f"{number}{suffix}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Config(paths)

    return read


@pytest.mark.parametrize("saved", ["\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), "---\n# A note\n" + CLEAN])
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, saved):
    assert read(saved).values == {"ops": {"load": {"config": {"host": "localhost", "note": "Łódź\ntwo\n"}}}}


def test_json_indented_with_tabs(read):
    assert read('{\n\t"rate": 1e-3,\n\t"face": "\\ud83d\\ude00"\n}', suffix=".json").values == {
        "rate": 0.001,
        "face": "😀",
    }


@pytest.mark.parametrize("value", ["None", "NaN", "5432 // the port"])
def test_json_does_not_take_bare_words_for_text(read, value):
    with pytest.raises(Refusal, match="not a JSON value"):
        read(f'{{"port": {value}\n}}', suffix=".json")


def test_dates_times_and_keys_stay_text(read):
    values = read("day: 2024-03-05\nat: 12:30\non: 1\n2024: 2").values
    assert values == {"day": "2024-03-05", "at": "12:30", "on": 1, "2024": 2}


def test_zeros_and_spaces_that_leave_no_doubt(read):
    values = read("month: 07\nnone: 0\nzip: '01234'\nprice: 5\xa0zł\ngap: '\xa0'").values
    assert values == {"month": 7, "none": 0, "zip": "01234", "price": "5\xa0zł", "gap": "\xa0"}


def test_anchors_and_merges(read):
    values = read("a: &base {x: 1, y: 1}\nb: &more\n  <<: *base\n  y: 2\nc: *more").values
    assert values["b"] == values["c"] == {"x": 1, "y": 2}


def test_later_files_win_key_by_key(read):
    assert read("a: {x: 1, y: 1}", "", "a: {y: 2}").values == {"a": {"x": 1, "y": 2}}


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("a: 1\nhost: “localhost”", 2, "curly quotes"),
        ("hosts:\n  - a\n  - \u2018b\u2019", 3, "curly quotes"),
        ("a: 1\nb: 2\na: 3", 3, "already set on line 1"),
        ("a:\n\tb: 1", 2, "spaces, not tabs"),
        ("a: 1\nport: 0123", 2, "octal"),
        ("a: .inf", 1, "infinity"),
        ("a: !!int many", 1, "does not fit its tag"),
        ("a:\n\xa0\xa0b: 1", 2, "no-break"),
        ("a:\n  b:\xa01", 2, "no-break"),
        ("a:\n  b:\xa01\n  c: 2", 2, "no-break"),
        ("a:\n  -\xa0x", 2, "no-break"),
        ("```yaml\na: 1\n```", 1, "Remove the ```"),
        ('{\n  // the host\n  "a": 1\n}', 2, "Remove the comment"),
        ("a: [1\nb: 2", 2, "not valid YAML"),
        ("- 1\n- 2", 1, "must be a mapping"),
        ("a: !!python/object/apply:os.getcwd []", 1, "tag"),
        ("a: &a [*a]", None, "nested more than"),
        ("a: ñ".encode("utf-16"), None, "UTF-8"),
    ],
)
def test_faults_name_their_line_and_cause(read, content, line, cause):
    with pytest.raises(Refusal, match=cause) as raised:
        read(content)
    assert raised.value.problems[0].place.line == line


def test_curly_quotes_inside_straight_ones_are_meant(read):
    assert read('title: "“Hello”"').values == {"title": "“Hello”"}


def test_a_problem_points_at_its_entry_or_the_nearest_one(read):
    config = read(CLEAN)
    assert config.placed(Problem("", key=("ops", "load", "config", "host"))).place.line == 4
    assert config.placed(Problem("", key=("ops", "load", "inputs", "x"))).place.line == 2
