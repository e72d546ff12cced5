// A race ends the program, so that a test which runs outside the lab notices it too. An agent that is told to end does
// not join its threads first, which TSan would call a leak.
extern "C" const char* __tsan_default_options() { return "halt_on_error=1:report_thread_leaks=0"; }
