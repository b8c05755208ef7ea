#include "recipe/target.hpp"

#include "common/activation.hpp"
#include "common/error.hpp"
#include "support/scanner.hpp"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <unistd.h>

#include <array>
#include <memory>

namespace gpuenv::recipe {
namespace {

/// The words of a name without the maker's brands, in lower case.
Strings model_words(std::string_view name) {
    auto all = words(replace_all(replace_all(lower(name), "-", " "), "_", " "));
    std::erase_if(all, [](const std::string& word) {
        return word == "nvidia" || word == "geforce" || word == "tesla";
    });
    // "1080Ti" and "4090D" are a model and its suffix.
    for (auto& word : all) {
        if (const auto last = word.find_last_of("0123456789");
            last != std::string::npos && std::ranges::count_if(word, is_digit) == 4) {
            word.insert(last + 1, " ");
        }
    }
    return words(join(all, " "));
}

/// In a pattern `?` is any digit.
bool fits(std::string_view pattern, std::string_view model) {
    return std::ranges::equal(pattern, model, [](char wanted, char given) {
        return wanted == '?' ? is_digit(given) : wanted == given;
    });
}

void read_driver(void* nvml, Target& target) {
    const auto call = [&](const char* name, auto... arguments) {
        auto* function = reinterpret_cast<int (*)(decltype(arguments)...)>(::dlsym(nvml, name));
        return function != nullptr && function(arguments...) == 0;
    };
    if (!call("nvmlInit_v2")) {
        return;
    }
    std::array<char, 128> text{};
    const auto room = static_cast<unsigned>(text.size() - 1);
    if (call("nvmlSystemGetDriverVersion", text.data(), room)) {
        target.driver = Dotted::leading(text.data());
    }
    unsigned count = 0;
    call("nvmlDeviceGetCount_v2", &count);
    for (unsigned i = 0; i < count; ++i) {
        void* device = nullptr;
        int major = 0;
        int minor = 0;
        if (!call("nvmlDeviceGetHandleByIndex_v2", i, &device) ||
            !call("nvmlDeviceGetName", device, text.data(), room) ||
            !call("nvmlDeviceGetCudaComputeCapability", device, &major, &minor)) {
            continue;
        }
        const Gpu gpu{text.data(), static_cast<unsigned>(10 * major + minor)};
        if (std::ranges::find(target.gpus, gpu.name, &Gpu::name) == target.gpus.end()) {
            target.gpus.push_back(gpu);
        }
    }
    call("nvmlShutdown");
}

} // namespace

std::string Gpu::str() const {
    return name.empty() ? fmt::format("sm_{}", arch) : fmt::format("{} (sm_{})", name, arch);
}

Gpu Gpu::parse(std::string_view text) {
    const auto open = text.rfind(" (");
    const bool named = open != std::string_view::npos;
    const auto arch = parse_arch(named ? text.substr(open + 2, text.size() - open - 3) : text);
    if (!arch) {
        throw syntax_error(fmt::format("`{}` names no GPU architecture", text), "write one such as sm_86");
    }
    return {std::string(named ? text.substr(0, open) : ""), *arch};
}

std::optional<unsigned> parse_arch(std::string_view text) {
    const auto lowered = lower(trim(text));
    Scanner scanner(lowered);
    const bool prefixed = scanner.accept("sm") || scanner.accept("compute");
    scanner.accept_one_of("_ ");
    auto digits = std::string(scanner.take_while(is_digit));
    const bool dotted = is_digit(scanner.peek(1)) && !is_digit(scanner.peek(2)) && scanner.accept(".");
    if (dotted) {
        digits += scanner.take_while(is_digit);
    }
    scanner.accept_one_of("af");
    const auto arch = parse_number(digits).value_or(0);
    return (prefixed || dotted) && scanner.done() && arch >= 20 && arch < 300
               ? std::optional(static_cast<unsigned>(arch))
               : std::nullopt;
}

Gpu GpuNames::find(std::string_view typed) const {
    if (const auto arch = parse_arch(typed)) {
        return {"", *arch};
    }
    // What follows a model's name ("Ti", "SXM4 80GB") is dropped a word at a time.
    for (auto parts = model_words(typed); !parts.empty(); parts.pop_back()) {
        for (const auto& [pattern, arch] : patterns_) {
            if (const auto known = join(model_words(pattern), ""); fits(known, join(parts, "")) ||
                                                                   fits(known, "rtx" + join(parts, "")) ||
                                                                   fits(known, "gtx" + join(parts, ""))) {
                return {std::string(trim(typed)), arch};
            }
        }
    }
    Strings names;
    for (const auto& [pattern, arch] : patterns_) {
        if (!contains(pattern, "?")) {
            names.push_back(pattern);
        }
    }
    const auto meant = nearest(typed, names);
    throw syntax_error(fmt::format("unknown GPU `{}`", typed),
                       (meant ? fmt::format("did you mean `{}`? Any", *meant) : "any") +
                           " GPU can be given by its compute capability, such as 8.6: `nvidia-smi "
                           "--query-gpu=compute_cap --format=csv` prints it");
}

std::vector<unsigned> GpuNames::architectures() const {
    std::vector<unsigned> archs;
    for (const auto& entry : patterns_) {
        add_once(archs, entry.second);
    }
    std::ranges::sort(archs);
    return archs;
}

Target strictest(const std::vector<Target>& targets) {
    auto all = targets.front();
    for (const auto& target : targets) {
        append(all.gpus, target.gpus);
        all.glibc = std::min(all.glibc, target.glibc);
        all.macos = std::min(all.macos, target.macos);
        all.page_size = target.largest_page() > all.largest_page() ? target.page_size : all.page_size;
        all.driver = all.driver.empty() || target.driver_older_than(all.driver) ? target.driver : all.driver;
    }
    return all;
}

Target detect_host() {
    Target target;
    target.host = "host";
    target.glibc = Dotted::leading(::gnu_get_libc_version()).first(2);
    if (const auto page = static_cast<unsigned>(::sysconf(_SC_PAGESIZE)); page < target.largest_page()) {
        target.page_size = page;
    }
    Strings folders{""};
    append(folders, split(common::usual_driver_folders, ':'));
    for (const fs::path folder : folders) {
        const std::unique_ptr<void, int (*)(void*)> nvml(
            ::dlopen((folder / "libnvidia-ml.so.1").c_str(), RTLD_NOW), ::dlclose);
        if (nvml && target.driver.empty()) {
            read_driver(nvml.get(), target);
        }
    }
    return target;
}

} // namespace gpuenv::recipe
