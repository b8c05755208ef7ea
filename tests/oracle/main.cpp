#include "oracle/commands.hpp"

#include <iostream>

int main() {
    using namespace gpuenv;
    auto commands = oracle::elf_commands();
    commands.merge(oracle::grammar_commands());
    commands.merge(oracle::loader_commands());
    commands.merge(oracle::transfer_commands());

    // Any exception other than an Error ends the program, and so fails the test.
    for (std::string line; std::getline(std::cin, line);) {
        const auto request = parse_json(line, "a request");
        Json answer;
        try {
            answer["value"] = commands.at(string_at(request, "command"))(request);
        } catch (const Error& error) {
            answer = {{"code", to_string(error.code())},
                      {"message", error.what()},
                      {"status", static_cast<int>(error.fault())}};
        }
        std::cout << to_text(answer, false) << std::flush;
    }
}
