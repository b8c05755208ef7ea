// The program inside a pack. header.sh starts it with: PACK ID OFFSETS/PART_SIZE DIR [OPTION...]

#include "common/kernel.hpp"
#include "common/relocate.hpp"
#include "unpack/pack.hpp"

#include <unistd.h>

#include <cstdio>

namespace gpuenv::unpack {
namespace {

constexpr std::size_t fixed_arguments = 4;

struct Options {
    fs::path kernel; ///< its folder; empty for none
    Strings probe;   ///< its command
};

void say(const std::string& line) {
    std::fprintf(stderr, "%s\n", line.c_str());
}

void tell(const common::Rescued& rescued) {
    if (!rescued.packages.empty()) {
        say("warning: these packages, which pip had added, are gone: " + join(rescued.packages, ", "));
    }
    if (!rescued.saved.empty()) {
        say("warning: these files of yours are now in " + rescued.saved_in.string() + ": " +
            join(rescued.saved, ", "));
    }
}

Options read_options(const Strings& arguments, const fs::path& root) {
    Options options{{}, {root / "bin/gpuenv-probe"}};
    for (std::size_t i = fixed_arguments; i < arguments.size(); ++i) {
        auto word = arguments[i];
        if (word == "--certify" && i + 1 < arguments.size()) {
            word += "=" + arguments[++i];
        }
        if (word == "--kernel" || word.starts_with("--kernel=")) {
            const auto name = after(word, "=").value_or("");
            options.kernel =
                common::kernel_folder(name.empty() ? root.filename().string() : name, all_variables(), false);
        } else if (any_glob_matches({"--certify=linked", "--certify=loaded", "--certify=gpu"}, word)) {
            options.probe.insert(options.probe.end(), {"--certify", after(word, "=").value_or("")});
        } else if (word == "--json") {
            options.probe.push_back(word);
        } else {
            throw Error(Code::bad_arguments, "`" + word + "` is not an option of a pack",
                        "see `sh " + arguments[0] + " --help`");
        }
    }
    return options;
}

[[noreturn]] void run(const Strings& arguments) {
    Pack pack{arguments[0], arguments[1], {}};
    const auto [offsets, part_size] = cut(arguments[2], "/");
    pack.part_size = parse_number(part_size).value_or(0);
    for (const auto& offset : words(offsets, ",")) {
        pack.offsets.push_back(std::stoull(offset));
    }
    const auto root = fs::canonical(arguments[3]);
    const auto options = read_options(arguments, root);
    relocate::check_root(root);
    const auto rescued = install(pack, root);
    say((rescued ? "Unpacked " : "Already unpacked: ") + root.string());
    tell(rescued.value_or(common::Rescued()));
    if (!options.kernel.empty()) {
        common::require_ipykernel(root);
        common::register_kernel(root, options.kernel);
        say("Registered the kernel " + options.kernel.string());
    }
    say("Activate it with: . " + shell_quote((root / "bin/activate").string()));
    errno = become({options.probe, all_variables()});
    throw system_error("run", options.probe.front());
}

} // namespace
} // namespace gpuenv::unpack

int main(int argc, char** argv) {
    using namespace gpuenv;
    using namespace gpuenv::unpack;
    const Strings arguments(argv + 1, argv + argc);
    if (arguments.size() < fixed_arguments) {
        say("gpuenv-unpack is a part of the packs that `gpuenv build --pack` writes, and is not run by hand");
        return arguments == Strings{"--try"} ? 0 : static_cast<int>(Fault::input);
    }
    if (fs::path(argv[0]).filename().string().starts_with(".gpuenv-unpack-")) {
        ::unlink(argv[0]);
    }
    try {
        run(arguments);
    } catch (const std::exception& failure) {
        const auto* known = dynamic_cast<const Error*>(&failure);
        const bool is_the_disks = known == nullptr || known->code() == Code::disk;
        say(std::string("error: ") + failure.what() + "\nhint: " +
            (is_the_disks
                 ? "make room, or name a folder on a local disk that has some, and that you may write to"
                 : known->hint()));
        return static_cast<int>(is_the_disks ? Fault::transfer : known->fault());
    }
}
