tenon_add_tests(host_tests)
