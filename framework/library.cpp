#include <faust/faust.hpp>

std::string_view faust::version() { return FAUST_VERSION; }
