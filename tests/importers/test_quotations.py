"""The report quotes the words that decide, as the job printed them."""

import pytest

from .reading import analyze

RULE = "-" * 74 + "\n"
INIT_FAILS = "*** An error occurred in MPI_Init\n"
INIT_HELP = """\
It looks like MPI_INIT failed for some reason; your parallel process is
likely to abort.  Much may go wrong while a widget starts, and this
paragraph goes on about that for a while.  Here is what is known
(to a developer):

  widget_open() failed
  --> Returned "Jammed" (-7) instead of "Success" (0)
"""
COMPONENT_HELP = """\
A requested component was not found, or was unable to be opened.  This
means that the widget is missing, or that it cannot be used on any one
of these hosts.  Nothing else was tried.

Host:      elm3
Framework: pml
Component: widget
"""
UNLISTED_HELP = "The widget layer was unable to turn its crank, and so the job\nends here.\n\n  Crank: left\n"


def quotations(text):
    evidence = [line for finding in analyze(text)["verdict"]["findings"] for line in finding["evidence"]]
    return "\n".join(evidence)


@pytest.mark.parametrize("rule", [RULE, ""])
def test_a_help_text_is_quoted_once_with_its_failed_step(rule):
    quoted = quotations(rule + INIT_HELP + rule)
    assert quoted.count('... widget_open() failed --> Returned "Jammed" (-7)') == 1
    assert "It looks like MPI_INIT failed" in quoted and "for a while" not in quoted


def test_every_run_of_particulars_is_quoted():
    text = ("There are not enough slots available in the system for\nthe application:\n  ./solver\n"
            "Ask for fewer, or do without the widget on these\nhosts.\n  Node: elm3\n")
    assert "./solver ... Node: elm3" in quotations(text)


@pytest.mark.parametrize("before", ["", RULE, "loading the mesh\n", "loading the mesh" + RULE, RULE.strip(),
                                    "[elm3:77] widget: opened\n"])
def test_the_opening_of_a_help_text_is_quoted_whatever_stands_before_it(before):
    quoted = quotations(before + COMPONENT_HELP + INIT_FAILS)
    assert "A requested component was not found, or was unable to be opened. This" in quoted
    assert "Framework: pml Component: widget" in quoted and "mesh" not in quoted and "---" not in quoted


def test_an_unlisted_help_text_is_found_behind_a_glued_rule():
    assert "unable to turn its crank, and so the job ends here. Crank: left" in quotations("ok" + RULE + UNLISTED_HELP)


@pytest.mark.parametrize("width", [71, 80])
def test_lines_of_one_length_are_not_glued_between_words(width):
    line = "ERROR: the widget cannot be opened at".rjust(width, "x")
    assert "atline" not in quotations(f"{line}\nline 5 of the file\n{line}\nline 6 of the file\n")


def test_a_terminal_of_an_unusual_width_is_known_by_the_words_that_it_cuts():
    line = "x" * 30 + " ERROR: the widget on this host lost its conne"
    assert "lost its connection to elm3" in quotations(f"{line}\nction to elm3\n" * 2)


def test_a_reason_that_is_indented_below_its_heading_is_quoted():
    quoted = quotations("WIDGET ERROR: cannot start.\n\tThe crank is from another release.\nstep 2\n")
    assert "cannot start. The crank is from another release." in quoted and "step 2" not in quoted


def test_a_long_path_does_not_push_the_reason_out():
    assert "(Permission denied)" in quotations(f"[proxy:0:0@elm3] HYD_spawn ({'../' * 50}spawn.c:1): execvp error on "
                                               f"file /{'deep/' * 20}solver (Permission denied)\n")


def test_a_failure_without_a_reason_is_quoted_beside_the_reason():
    text = ("A high-performance module was unable to find any relevant network interfaces:\n"
            + RULE + "At least one pair of MPI processes are unable to reach each other\n" + RULE + INIT_FAILS)
    assert "relevant network interfaces" in quotations(text) and "unable to reach each other" in quotations(text)


def test_two_wordings_of_one_row_are_both_quoted():
    quoted = quotations("srun: error: Invalid task range specification\nsrun: error: Line 3 of widgets.conf invalid\n")
    assert "task range" in quoted and "widgets.conf" in quoted


@pytest.mark.parametrize("code", ["13", "-5", "0x2f"])
def test_an_error_code_is_no_numerical_result(code):
    assert f"error: {code}" in quotations(f"queue 0 error: {code} on the left crank\n")
