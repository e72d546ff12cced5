wireup_tests(protocol USES protocol)
