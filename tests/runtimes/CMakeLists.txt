wireup_tests(runtimes)
