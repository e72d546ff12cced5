wireup_library(test_support LINKS GTest::gmock)
target_include_directories(wireup_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(wireup_test_support PUBLIC
  WIREUP_TESTS_SOURCE_DIR="${PROJECT_SOURCE_DIR}/tests" WIREUP_BUILD_DIR="${PROJECT_BINARY_DIR}")
