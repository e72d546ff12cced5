wireup_tests(live USES live)

add_library(odd_pmix MODULE odd_pmix.cpp)
set_target_properties(odd_pmix PROPERTIES OUTPUT_NAME pmix)
target_link_libraries(odd_pmix PRIVATE wireup_options)
add_dependencies(live_tests odd_pmix)
target_compile_definitions(live_tests PRIVATE ODD_PMIX="$<TARGET_FILE:odd_pmix>")
