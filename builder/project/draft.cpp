#include "project/draft.hpp"

#include <fmt/format.h>

namespace gpuenv::project {
namespace {

std::string block(std::string_view comment, std::string_view key, const std::string& value,
                  std::string_view example = {}) {
    if (value.empty() && example.empty()) {
        return {};
    }
    return value.empty()
               ? fmt::format("\n# {}\n# {}: {}\n", comment, key, example)
               : fmt::format("\n# {}\n{}:{}{}\n", comment, key, value.starts_with('\n') ? "" : " ", value);
}

std::string quoted(const std::string& text) {
    return text.empty() ? "" : double_quote(text);
}

std::string list(const Strings& items, std::string_view indent = "  ") {
    std::string text;
    for (const auto& item : items) {
        const bool plain = is_alpha(item.front()) && std::ranges::all_of(item, [](char c) {
                               return is_alnum(c) || contains("-_.=<>~!,*+/", {&c, 1});
                           });
        text += fmt::format("\n{}- {}", indent, plain ? item : double_quote(item));
    }
    return text;
}

} // namespace

void Draft::merge(const Draft& other) {
    python = python.empty() ? other.python : python;
    append(packages, other.packages);
    append(requirements, other.requirements);
    append(overrides, other.overrides);
    append(left_out, other.left_out);
    indexes.insert(other.indexes.begin(), other.indexes.end());
}

std::string to_text(const Draft& draft) {
    std::string indexes;
    for (const auto& [url, packages] : draft.indexes) {
        indexes += packages.empty() ? list({url})
                                    : fmt::format("\n  - url: {}\n    packages:{}", double_quote(url),
                                                  list(packages, "      "));
    }
    std::string env;
    for (const auto& [name, value] : draft.env) {
        env += fmt::format("\n  {}: {}", name, double_quote(value));
    }
    const auto cuda = draft.cudnn.empty() ? quoted(draft.cuda)
                                          : fmt::format("{{version: {}, cudnn: {}}}",
                                                        draft.cuda.empty() ? "auto" : quoted(draft.cuda),
                                                        quoted(draft.cudnn));

    auto text = fmt::format("# A gpuenv recipe{}{}. Build it with `gpuenv build`.\n",
                            draft.origin.empty() ? "" : ", ", draft.origin);
    text += block("The environment is built in .gpuenv/NAME.", "name", quoted(draft.name));
    text += block("Without it, the newest Python that the packages have wheels for.", "python",
                  quoted(draft.python), "\"3.12\"");
    text += block("Python packages. The NVIDIA libraries that they use are added.", "packages",
                  list(draft.packages), "[numpy]");
    std::string groups;
    for (const auto& [name, packages] : draft.groups) {
        groups += fmt::format("\n  {}:{}", double_quote(name), list(packages, "    "));
    }
    text += block("Locked with the rest, and installed with --group. A prefix has `dev` by default.",
                  "groups", groups);
    text += block("Files, and lines of options, in pip's format.", "requirements", list(draft.requirements));
    text += block("Programs and libraries from conda-forge.", "system", list(draft.system), "[ffmpeg]");
    text += block("Without it, the CUDA that the packages were built for.", "cuda", cuda, "\"12.4\"");
    text += block("Where it must work: colab, kaggle, host, or {gpus: [A100], driver: \"535\"}.", "target",
                  draft.target, "host");
    text += block("Searched before the default index.", "indexes", indexes);
    text += block("These replace every other requirement on the same package.", "overrides",
                  list(draft.overrides));
    text += block("What is not pinned prefers the releases of this day.", "around", draft.around);
    text +=
        block("Versions to take where nothing decides, and packages that the code gets if it imports them.",
              "prefer", list(draft.preferred));
    text += block("What these scripts and folders import must be there.", "check",
                  draft.code.empty() ? "" : "\n  code:" + list(draft.code, "    "));
    text += block("Set wherever the environment runs.", "env", env);
    text += draft.left_out.empty() ? "" : "\n# Not carried over:\n";
    for (const auto& item : draft.left_out) {
        text += fmt::format("#   {}\n", replace_all(item, "\n", " "));
    }
    return text;
}

} // namespace gpuenv::project
