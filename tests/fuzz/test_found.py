from tests.fuzz.target import FOUND, encode, read_any, seeds


def test_seeds_cut_in_half_and_all_that_the_fuzzer_found_get_a_verdict():
    halves = [encode(name, content[: len(content) // 2]) for name, content in seeds()]
    for data in (*halves, *(path.read_bytes() for path in sorted(FOUND.glob("*")))):
        assert read_any(data).files


def test_the_fuzzer_starts_from_sound_inputs():
    for name, content in seeds():
        entry = read_any(encode(name, content))
        assert (name, entry.has_data, entry.files.get("rejected")) == (name, True, None)
