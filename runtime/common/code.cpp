#include "common/code.hpp"

#include <algorithm>

#define GPUENV_SPELT(...) #__VA_ARGS__
#define GPUENV_TEXT(...) GPUENV_SPELT(__VA_ARGS__)

namespace gpuenv {

const std::vector<std::string>& code_names() {
    static const auto names = [] {
        std::vector<std::string> all{"", ""};
        for (const char c : std::string_view(GPUENV_TEXT(GPUENV_CODES))) {
            if (c == ',') {
                all.emplace_back();
            } else if (c != ' ') {
                all.back() += c == '_' ? '-' : c;
            }
        }
        return all;
    }();
    return names;
}

Fault fault_of(Code code) {
    using enum Code;
    return code >= std::min({GPUENV_TRANSFER_CODES}) ? Fault::transfer
           : code >= std::min({GPUENV_INPUT_CODES})  ? Fault::input
                                                     : Fault::environment;
}

const std::string& to_string(Code code) {
    return code_names().at(static_cast<std::size_t>(code));
}

Code code_named(std::string_view name, Code otherwise) {
    const auto found = std::ranges::find(code_names(), name);
    return found == code_names().end() ? otherwise : static_cast<Code>(found - code_names().begin());
}

} // namespace gpuenv
