import gc

from cauce.worker.loading.loader import collecting_seldom


def test_a_load_leaves_the_collector_as_it_was_but_for_what_the_file_has_set():
    usual = gc.get_threshold()
    try:
        with collecting_seldom(), collecting_seldom():
            gc.set_threshold(1234)
        assert gc.get_threshold() == (1234, *usual[1:])
    finally:
        gc.set_threshold(*usual)
