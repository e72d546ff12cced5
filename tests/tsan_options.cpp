// Nobody reads an agent's standard error or exit status while it works, so a race must end it for a test to notice.
extern "C" const char* __tsan_default_options() { return "halt_on_error=1"; }
