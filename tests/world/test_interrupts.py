"""Ctrl-C at any moment leaves a sound world."""

from pathlib import Path

from support.programs import output_of


def test_a_thousand_real_interrupts_leave_a_sound_world(device):
    program = """
        import sys
        sys.path.insert(0, sys.argv[1])
        from support.interrupts import main
        main([sys.argv[2], "1000"])
    """
    assert output_of(program, Path(__file__).parents[1], device) == ["1000 interrupts, 0 faults"]
