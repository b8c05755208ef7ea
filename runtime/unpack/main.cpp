// The program inside a pack. header.sh starts it with: PACK ID OFFSETS DIR [OPTION...]

#include "common/kernel.hpp"
#include "common/relocate.hpp"
#include "unpack/install.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace gpuenv::unpack {
namespace {

constexpr std::size_t fixed_arguments = 4;

struct Options {
    fs::path kernel; ///< its folder; empty for none
    Strings for_probe;
};

void say(const std::string& line) {
    std::fprintf(stderr, "%s\n", line.c_str());
}

std::string variable(const std::string& name) {
    const char* value = std::getenv(name.c_str());
    return value != nullptr ? value : "";
}

void tell(const common::Rescued& rescued) {
    if (!rescued.packages.empty()) {
        say("warning: these packages, which pip had added, are gone: " + probe::join(rescued.packages, ", "));
    }
    if (!rescued.saved.empty()) {
        say("warning: these files of yours are now in " + rescued.saved_in.string() + ": " +
            probe::join(rescued.saved, ", "));
    }
}

Options read_options(const Strings& words, const fs::path& root) {
    Options options;
    for (std::size_t i = fixed_arguments; i < words.size(); ++i) {
        auto word = words[i];
        if (word == "--certify" && i + 1 < words.size()) {
            word += "=" + words[++i];
        }
        if (word == "--kernel" || word.starts_with("--kernel=")) {
            const auto name = probe::after(word, "=").value_or("");
            options.kernel =
                common::kernel_folder(name.empty() ? root.filename().string() : name, variable, false);
        } else if (probe::matches_any({"--certify=linked", "--certify=loaded", "--certify=gpu"}, word)) {
            options.for_probe.insert(options.for_probe.end(),
                                     {"--certify", probe::after(word, "=").value_or("")});
        } else if (word == "--json") {
            options.for_probe.push_back(word);
        } else {
            throw Failure(Failure::input, "`" + word + "` is not an option of a pack",
                          "see `sh " + words[0] + " --help`");
        }
    }
    return options;
}

[[noreturn]] void become_probe(const fs::path& root, Strings arguments) {
    arguments.insert(arguments.begin(), root / "bin/gpuenv-probe");
    std::vector<char*> pointers(arguments.size() + 1);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        pointers[i] = arguments[i].data();
    }
    ::execv(pointers[0], pointers.data());
    throw disk_failure("run", arguments[0]);
}

[[noreturn]] void run(const Strings& words) {
    Pack pack{words[0], words[1], {}};
    for (const auto& offset : probe::split(words[2], ",")) {
        pack.offsets.push_back(std::stoull(offset));
    }
    const auto root = fs::canonical(words[3]);
    const auto options = read_options(words, root);
    relocate::check_root(root);
    const auto rescued = install(pack, root);
    say((rescued ? "Unpacked " : "Already unpacked: ") + root.string());
    tell(rescued.value_or(common::Rescued()));
    if (!options.kernel.empty()) {
        common::require_ipykernel(root);
        common::register_kernel(root, options.kernel);
        say("Registered the kernel " + options.kernel.string());
    }
    say("Activate it with: . " + relocate::shell_quote((root / "bin/activate").string()));
    become_probe(root, options.for_probe);
}

} // namespace
} // namespace gpuenv::unpack

int main(int argc, char** argv) {
    using namespace gpuenv::unpack;
    const Strings words(argv + 1, argv + argc);
    if (words.size() < fixed_arguments) {
        say("gpuenv-unpack is a part of the packs that `gpuenv build --pack` writes, and is not run by hand");
        return words == Strings{"--try"} ? 0 : Failure::input;
    }
    if (fs::path(argv[0]).filename().string().starts_with(".gpuenv-unpack-")) {
        ::unlink(argv[0]);
    }
    try {
        run(words);
    } catch (const Failure& failure) {
        say(std::string("error: ") + failure.what() + "\nhint: " + failure.hint);
        return failure.status;
    } catch (const std::exception& error) {
        say(std::string("error: ") + error.what() +
            "\nhint: name a folder on a local disk that has room, and that you may write to");
        return Failure::transfer;
    }
}
