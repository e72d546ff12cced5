wireup_library(model LINKS nlohmann_json::nlohmann_json rapidjson_headers)
target_compile_definitions(wireup_model PUBLIC WIREUP_VERSION="${PROJECT_VERSION}")
