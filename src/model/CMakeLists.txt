wireup_library(model LINKS nlohmann_json::nlohmann_json)
target_compile_definitions(wireup_model PUBLIC WIREUP_VERSION="${PROJECT_VERSION}")
