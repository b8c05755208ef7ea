#include "probe/plan.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace gpuenv::probe {
namespace {

using Json = nlohmann::json;

constexpr long long known_format = 1;

template <class T>
T field(const Json& object, const std::string& key, const T& fallback = {}) {
    if (!object.is_object()) {
        throw std::invalid_argument("expected an object with '" + key + "', found " + object.type_name());
    }
    const auto found = object.find(key);
    try {
        return found == object.end() || found->is_null() ? fallback : found->template get<T>();
    } catch (const Json::type_error&) {
        throw std::invalid_argument("'" + key + "' has the wrong type");
    }
}

std::string required(const Json& object, const std::string& key) {
    auto text = field<std::string>(object, key);
    if (text.empty()) {
        throw std::invalid_argument("an entry has no '" + key + "'");
    }
    return text;
}

fs::path inside(const fs::path& prefix, const std::string& text) {
    const fs::path path = fs::path(text).lexically_normal();
    if (path.is_absolute() || *path.begin() == "..") {
        throw std::invalid_argument("the path '" + text + "' leaves the prefix");
    }
    return prefix / path;
}

/// auditwheel copies a library into NAME.libs/, where only that wheel's own run path leads.
bool is_vendored(const fs::path& path) {
    const auto name = path.filename().string();
    const auto stem = cut(name, ".so").first;
    const auto hash = stem.substr(stem.rfind('-') + 1);
    return path.parent_path().extension() == ".libs" ||
           (hash != stem && hash.size() == 8 && parse_number(hash, 16));
}

std::vector<PlannedScript> read_scripts(const Json& root, const std::string& key) {
    std::vector<PlannedScript> scripts;
    for (const Json& entry : field<Json::array_t>(root, key)) {
        scripts.push_back({field<std::string>(entry, "package"), required(entry, "python")});
    }
    return scripts;
}

std::vector<PlannedNames> read_names(const Json& root, const std::string& key) {
    std::vector<PlannedNames> lists;
    for (const Json& entry : field<Json::array_t>(root, key)) {
        lists.push_back({required(entry, "package"), field<Strings>(entry, "names")});
    }
    return lists;
}

Plan parse_plan(const Json& root, const fs::path& prefix) {
    const auto format = field<long long>(root, "format");
    if (format > known_format) {
        throw std::invalid_argument("format " + std::to_string(format) +
                                    " is newer than this probe, which reads format " +
                                    std::to_string(known_format));
    }
    if (format < 1) {
        throw std::invalid_argument("'format' is missing or below 1");
    }
    Plan plan;
    plan.prefix = prefix;
    plan.name = field<std::string>(root, "name", prefix.filename());
    plan.lock = field<std::string>(root, "lock");
    if (const auto python = field<std::string>(root, "python"); !python.empty()) {
        plan.python = inside(prefix, python);
    }
    plan.env = field<Variables>(root, "env");
    plan.provided = field<Strings>(root, "provided");
    plan.cuda_patterns = field<Strings>(root, "cuda_patterns");
    plan.driver_patterns = field(root, "driver_patterns", plan.driver_patterns);
    plan.run = field<Strings>(root, "run");
    plan.driver_symbols = field<Strings>(root, "driver_symbols");
    plan.code = field<Strings>(root, "code");
    plan.compiled = read_names(root, "compiled");
    plan.lazy = read_names(root, "lazy");
    plan.first_uses = read_scripts(root, "first_uses");
    plan.loaded_checks = read_scripts(root, "loaded_checks");
    plan.gpu_checks = read_scripts(root, "gpu_checks");
    plan.gpus = field<Strings>(root, "gpus");
    for (const Json& entry : field<Json::array_t>(root, "compile_checks")) {
        plan.compile_checks.push_back({{required(entry, "package"), required(entry, "python")},
                                       field<Strings>(entry, "gpus"),
                                       field<bool>(entry, "optional")});
    }
    for (const Json& entry : field<Json::array_t>(root, "imports")) {
        plan.imports.push_back(
            {required(entry, "module"), field<std::string>(entry, "package"), field<bool>(entry, "native")});
    }
    for (const Json& entry : field<Json::array_t>(root, "libraries")) {
        PlannedLibrary library{required(entry, "name"), required(entry, "soname"),
                               inside(prefix, required(entry, "path")), field<std::string>(entry, "package")};
        library.searched = plan.python && !is_vendored(library.path);
        plan.provided.push_back(library.soname);
        plan.libraries.push_back(std::move(library));
    }
    if (!plan.python && !(plan.imports.empty() && plan.loaded_checks.empty() && plan.gpu_checks.empty() &&
                          plan.compiled.empty() && plan.lazy.empty() && plan.first_uses.empty() &&
                          plan.code.empty() && plan.compile_checks.empty())) {
        throw std::invalid_argument("it has Python checks, but 'python' is null");
    }
    return plan;
}

} // namespace

Plan read_plan(const fs::path& prefix) {
    const fs::path file = prefix / ".gpuenv/probe.json";
    const auto text = try_read_file(file);
    if (!text) {
        throw Error(Code::bad_plan, "cannot read " + file.string());
    }
    try {
        return parse_plan(Json::parse(*text), fs::canonical(prefix));
    } catch (const std::exception& error) {
        throw Error(Code::bad_plan, file.string() + ": " + error.what());
    }
}

} // namespace gpuenv::probe
