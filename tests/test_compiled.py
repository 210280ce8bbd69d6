import copy

from rlexp.training.epochs import shuffle


def test_two_processes_that_cache_a_kernel_at_once_keep_their_code_apart(tmp_path, monkeypatch):
    files = copy.copy(shuffle._cache._cache_file)
    files._cache_path, files._index_path = str(tmp_path), str(tmp_path / "index")
    files.save("integers", "code for integers")
    first_index = (tmp_path / "index").read_bytes()
    with monkeypatch.context() as patch:  # The second read the index before the first wrote it,
        patch.setattr(files, "_load_index", dict)
        files.save("floats", "code for floats")
    (tmp_path / "index").write_bytes(first_index)  # and the first's index landed last.
    assert files.load("integers") == "code for integers"
