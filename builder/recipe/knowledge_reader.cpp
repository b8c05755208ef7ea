#include "recipe/knowledge_reader.hpp"

#include "binary/soname.hpp"
#include "recipe/recipe_reader.hpp"
#include "sources/pypi/name.hpp"
#include "support/workers.hpp"

namespace gpuenv::recipe {
namespace {

unsigned arch_of(const std::string& text) {
    return Gpu::parse(text).arch;
}

std::vector<unsigned> archs_of(const Yaml& list) {
    return mapped<unsigned>(list.items(), [&](const auto& item) { return item.as(arch_of); });
}

Dotted key_version(const Yaml& entry) {
    const auto version = Dotted::try_parse(entry.key());
    if (!version) {
        throw entry.key_error(fmt::format("`{}` is not a version number", entry.key()));
    }
    return *version;
}

unsigned key_arch(const Yaml& entry) {
    const auto arch = parse_arch(entry.key());
    if (!arch) {
        throw entry.key_error(fmt::format("`{}` names no GPU architecture", entry.key()),
                              "write one such as \"8.6\"");
    }
    return *arch;
}

void read_releases(const Yaml& node, Cuda& cuda) {
    node.allow_keys({"conda-toolkit", "releases"});
    cuda.conda_toolkit = node["conda-toolkit"].text_or(cuda.conda_toolkit);
    for (const auto& entry : node["releases"].entries()) {
        entry.allow_keys({"driver", "oldest-driver", "ptx", "oldest-gpu", "new-gpus", "redist", "versions"});
        // The oldest driver and GPU hold for a whole major version, so only its first release states them.
        const auto* earlier = cuda.release(key_version(entry));
        CudaRelease release = earlier != nullptr ? *earlier : CudaRelease{};
        release.version = key_version(entry);
        release.driver = entry.require("driver").as(Dotted::parse);
        release.oldest_driver = entry["oldest-driver"]
                                    .maybe(Dotted::parse)
                                    .value_or(earlier != nullptr ? earlier->oldest_driver : release.driver);
        release.oldest_gpu = entry["oldest-gpu"].maybe(arch_of).value_or(release.oldest_gpu);
        release.ptx_isa = entry["ptx"].maybe(Dotted::parse).value_or(Dotted());
        release.new_gpus = archs_of(entry["new-gpus"]);
        release.redist_label = entry["redist"].text_or("");
        for (const auto& first : entry["versions"].entries()) {
            release.first_versions[first.key()] = first.as(Dotted::parse);
        }
        cuda.releases[release.version] = release;
    }
}

void read_timeline(const Yaml& node, Timeline& timeline) {
    for (const auto& entry : node.entries()) {
        timeline[key_version(entry)] = entry.texts();
    }
}

/// A platform has its own names for a library's files.
void forget_names(const Yaml& node, Library& library) {
    if (!node["sonames"].is_null()) {
        library.sonames = {};
        library.parts = {};
    }
    if (!node["tools"].is_null()) {
        library.tools = {};
    }
}

void read_library(const Yaml& node, platform::Platform platform, Library& library) {
    node.allow_keys({"title", "sonames", "wheel", "conda", "conda-headers", "redist", "needs", "product",
                     "versions", "since", "for-gpus", "oldest-gpus", "label", "parts", "tools", "single",
                     "on-demand", "linux-only", "opens"});
    library.name = node.key();
    library.title = node["title"].text_or(library.title.empty() ? node.key() : library.title);
    for (const auto& entry : node["sonames"].entries()) {
        for (const auto& name : entry.items()) {
            name.as([](const std::string& text) {
                return binary::Soname::parse(replace_all(
                    replace_all(replace_all(text, "{major}", "1"), "{minor}", "1"), "{library}", "1"));
            });
        }
    }
    read_timeline(node["sonames"], library.sonames);
    read_timeline(node["wheel"], library.wheel);
    read_timeline(node["conda"], library.conda);
    read_timeline(node["conda-headers"], library.conda_headers);
    read_timeline(node["redist"], library.redist);
    read_timeline(node["needs"], library.needs);
    library.product = node["product"].text_or(library.product);
    library.redist_label = node["label"].text_or(library.redist_label);
    for (const auto& group : node["versions"].items()) {
        group.allow_keys({"cuda", "versions"});
        for (const auto& version : group.require("versions").items()) {
            for (const auto& major : group.require("cuda").items()) {
                add_once(library.versions[version.as(Dotted::parse)], major.as(Dotted::parse)[0]);
            }
        }
    }
    node["since"].allow_keys({"wheel", "redist"});
    for (const auto& entry : node["since"].entries()) {
        library.since[entry.key() == "wheel" ? Ecosystem::pypi : Ecosystem::redist] = entry.as(Dotted::parse);
    }
    for (const auto& entry : node["for-gpus"].entries()) {
        library.for_gpus[key_arch(entry)] = entry.as(Dotted::parse);
    }
    for (const auto& entry : node["oldest-gpus"].entries()) {
        library.oldest_gpus[key_version(entry)] = entry.as(arch_of);
    }
    append(library.parts, node["parts"].texts());
    append(library.tools, node["tools"].texts());
    library.single |= node["single"].flag();
    library.on_demand |= node["on-demand"].flag();
    library.absent |= node["linux-only"].flag() && !about(platform).is_linux();
    append(library.opens, node["opens"].texts());
}

KnownFault read_fault(const Yaml& node) {
    node.allow_keys({"library", "cuda", "gpus", "message", "hint"});
    return {node.require("library").text(), node.require("cuda").as(Dotted::parse),
            archs_of(node.require("gpus")), node.require("message").text(), node.require("hint").text()};
}

void read_system(const Yaml& node, Knowledge& knowledge) {
    node.allow_keys(
        {"glibc", "windows", "driver", "nvidia", "plugins", "conda", "absent", "kept", "instead"});
    append(knowledge.absent_packages, node["absent"].texts());
    append(knowledge.kept_packages, node["kept"].texts());
    for (const auto& entry : node["instead"].entries()) {
        knowledge.instead[entry.key()] = entry.text();
    }
    append(knowledge.nvidia_packages, node["nvidia"].texts());
    append(knowledge.base_libraries,
           node[about(knowledge.platform).is_windows() ? "windows" : "glibc"].texts());
    append(knowledge.driver_libraries, node["driver"].texts());
    append(knowledge.plugin_libraries, node["plugins"].texts());
    for (const auto& entry : node["conda"].entries()) {
        knowledge.system_libraries[entry.key()] = entry.as(conda::MatchSpec::parse).str();
    }
}

void read_building(const Yaml& node, Building& building) {
    node.allow_keys({"imports", "tools", "before-python", "headers", "gcc", "nvcc", "cuda-env"});
    for (const auto& entry : node["nvcc"].entries()) {
        building.nvcc[key_version(entry)] = entry.texts();
    }
    for (const auto& entry : node["before-python"].entries()) {
        building.before_python[key_version(entry)] = entry.texts();
    }
    for (const auto& entry : node["imports"].entries()) {
        building.imports.insert_or_assign(entry.key(), entry.as(pypi::Requirement::parse));
    }
    for (const auto& entry : node["tools"].entries()) {
        building.tools[entry.key()] = entry.texts();
    }
    for (const auto& entry : node["headers"].entries()) {
        for (const auto& header : entry.texts()) {
            building.headers[header] = entry.key();
        }
    }
    for (const auto& entry : node["gcc"].entries()) {
        building.gcc[key_version(entry)] = entry.text();
    }
    for (const auto& entry : node["cuda-env"].entries()) {
        building.cuda_env[entry.key()] = entry.text();
    }
}

void read_conda_names(const Yaml& node, CondaNames& names) {
    node.allow_keys({"cuda", "implied", "renamed", "debian"});
    for (const auto& entry : node["debian"].entries()) {
        names.debian[entry.key()] = entry.text();
    }
    append(names.cuda, node["cuda"].texts());
    append(names.implied, node["implied"].texts());
    for (const auto& entry : node["renamed"].entries()) {
        names.renamed[entry.key()] = entry.text();
    }
}

void read_project_names(const Yaml& node, ProjectNames& names) {
    node.allow_keys({"images", "earlier", "namesakes", "imported"});
    for (const auto& item : node["namesakes"].items()) {
        names.modules.insert_or_assign(replace_all(item.text(), "-", "_"), item.as(pypi::Requirement::parse));
    }
    for (const auto& entry : node["imported"].entries()) {
        names.modules.insert_or_assign(entry.key(), entry.as(pypi::Requirement::parse));
    }
    for (const auto& entry : node["earlier"].entries()) {
        entry.allow_keys({"until", "package"});
        const auto until = parse_timestamp(entry.require("until").text());
        if (!until) {
            throw entry["until"].error("this is not a date", "write one such as 2024-12-01");
        }
        names.earlier.insert_or_assign(
            entry.key(), std::pair(*until, entry.require("package").as(pypi::Requirement::parse)));
    }
    for (const auto& entry : node["images"].entries()) {
        names.images[entry.key()] = entry.text();
    }
}

void read_python_names(const Yaml& node, PythonNames& names) {
    node.allow_keys({"modules", "removed", "libraries", "programs"});
    for (const auto& entry : node["modules"].entries()) {
        names.modules.insert_or_assign(entry.key(), entry.as(pypi::Requirement::parse));
    }
    for (const auto& entry : node["removed"].entries()) {
        for (const auto& module : entry.texts()) {
            names.removed[module] = key_version(entry);
        }
    }
    for (const auto& [key, table] :
         {std::pair("libraries", &names.libraries), {"programs", &names.programs}}) {
        for (const auto& entry : node[key].entries()) {
            table->insert_or_assign(entry.key(), entry.as(conda::MatchSpec::parse));
        }
    }
}

FirstUse read_first_use(const Yaml& node) {
    node.allow_keys({"names", "versions", "lazy", "python"});
    return {mapped(node.require("names").texts(), pypi::normal_name),
            node["versions"].maybe(pypi::Specifiers::parse).value_or(pypi::Specifiers()),
            node["lazy"].texts(), node["python"].text_or("")};
}

CompileCheck read_compile_check(const Yaml& node) {
    node.allow_keys({"names", "versions", "with", "optional", "python"});
    return {mapped(node.require("names").texts(), pypi::normal_name),
            node["versions"].maybe(pypi::Specifiers::parse).value_or(pypi::Specifiers()),
            node["with"].texts(), !node["optional"].is_null() && node["optional"].flag(),
            node.require("python").text()};
}

NotebookHost read_notebook_host(const Yaml& node) {
    node.allow_keys({"marker", "date", "packages"});
    NotebookHost host{node.require("marker").text(), {}};
    for (const auto& entry : node["packages"].entries()) {
        host.packages.emplace(pypi::normal_name(entry.key()), entry.as(pypi::Version::parse));
    }
    return host;
}

pypi::KnownIndex read_known_index(const Yaml& node) {
    if (!node.is_map()) {
        return {node.text()};
    }
    node.allow_keys({"url", "absent"});
    return {node.require("url").text(), node.require("absent").choice({"403", "404"}) == "403"};
}

/// Sections are read across all files in turn, so that a file may use what a later one defines.
void read_files(const std::vector<Yaml>& files, Knowledge& knowledge) {
    for (const auto& file : files) {
        read_releases(file["cuda"], knowledge.cuda);
        for (const auto& entry : file["libraries"].entries()) {
            auto& library = knowledge.cuda.libraries[entry.key()];
            if (!file["platforms"].is_null()) {
                forget_names(entry, library);
            }
            read_library(entry, knowledge.platform, library);
        }
        for (const auto& entry : file["gpus"].entries()) {
            for (const auto& name : entry.items()) {
                knowledge.gpus.add(name.text(), key_arch(entry));
            }
        }
        for (const auto& entry : file["indexes"].entries()) {
            knowledge.indexes[entry.key()] = read_known_index(entry);
        }
        for (const auto& item : file["faults"].items()) {
            knowledge.faults.push_back(read_fault(item));
        }
        for (const auto& entry : file["installed"].entries()) {
            knowledge.notebook_hosts[entry.key()] = read_notebook_host(entry);
        }
        read_system(file["system"], knowledge);
        read_building(file["building"], knowledge.building);
        read_conda_names(file["conda"], knowledge.conda);
        read_python_names(file["python"], knowledge.python);
        read_project_names(file["projects"], knowledge.projects);
        append(knowledge.first_uses, mapped<FirstUse>(file["first-use"].items(), read_first_use));
        append(knowledge.compile_checks, mapped<CompileCheck>(file["compile"].items(), read_compile_check));
    }
    for (const auto& file : files) {
        for (const auto& entry : file["hosts"].entries()) {
            auto host = read_target(entry, knowledge);
            host.host = entry.key();
            knowledge.hosts[entry.key()] = host;
        }
        for (const auto& item : file["prebuilt"].items()) {
            knowledge.places.push_back(
                read_place(item, mapped(knowledge.indexes, [](const auto& entry) { return entry.first; })));
        }
        for (const auto& item : file["packages"].items()) {
            append(knowledge.rules, read_package_rules(item, knowledge));
        }
    }
    knowledge.cuda.index();
}

std::vector<KnowledgeFile> files_below(const fs::path& folder) {
    std::error_code failed;
    std::vector<KnowledgeFile> files;
    for (const auto& entry : fs::recursive_directory_iterator(folder, failed)) {
        if (entry.path().extension() == ".yaml" || entry.path().extension() == ".yml") {
            files.push_back({entry.path().string(), read_file(entry.path())});
        }
    }
    if (failed) {
        throw Error(Code::bad_knowledge,
                    fmt::format("cannot read the folder {}: {}", folder.string(), failed.message()),
                    "GPUENV_RECIPES lists folders, separated by colons");
    }
    std::ranges::sort(files, {}, &KnowledgeFile::name);
    return files;
}

std::vector<KnowledgeFile> all_files(const std::vector<fs::path>& folders) {
    auto texts = built_in_knowledge();
    for (const auto& folder : folders) {
        append(texts, files_below(folder));
    }
    return texts;
}

} // namespace

const Knowledge& LazyKnowledge::get() const {
    if (known_ == nullptr) {
        own_ = load_knowledge(folders_);
        known_ = own_.get();
    }
    return *known_;
}

std::string digest_of_knowledge(const std::vector<fs::path>& folders) {
    std::string texts;
    for (const auto& folder : folders) {
        texts += join(mapped(files_below(folder), &KnowledgeFile::text), "\n");
    }
    return texts.empty() ? "" : Sha256::of(texts).hex();
}

PassedVariables load_passed_variables(const std::vector<fs::path>& folders) {
    PassedVariables passed;
    for (const auto& [name, text] : all_files(folders)) {
        if (name.starts_with("recipes/") && !contains(text, "sandbox:")) {
            continue;
        }
        const auto node = Yaml::parse(text, name, Code::bad_knowledge)["sandbox"];
        node.allow_keys({"pass", "never", "files"});
        append(passed.pass, node["pass"].texts());
        append(passed.never, node["never"].texts());
        append(passed.files, node["files"].texts());
    }
    return passed;
}

std::unique_ptr<Knowledge> load_knowledge(const std::vector<fs::path>& folders, platform::Platform platform) {
    auto built_in = built_in_knowledge().size();
    auto texts = all_files(folders);
    // Parsing takes much of a command's start.
    built_in -= std::erase_if(texts, [&](const KnowledgeFile& file) {
        return platform == platform::usual && file.name.starts_with("recipes/platforms/");
    });
    std::vector<Yaml> files(texts.size());
    parallel_for(texts.size(), core_count(), [&](std::size_t i) {
        const auto& file = files[i] = Yaml::parse(texts[i].text, texts[i].name, Code::bad_knowledge);
        file.allow_keys({"sources", "cuda", "libraries", "gpus", "hosts", "indexes", "system", "faults",
                         "packages", "building", "conda", "sandbox", "python", "first-use", "compile",
                         "installed", "projects", "prebuilt", "platforms"});
        // `sources` says where each fact comes from; the built-in files must have it.
        (i < built_in ? file.require("sources") : file["sources"]).entries();
    });
    // What is said of a platform overrules what is said of all, and the user's files overrule both.
    const auto is_general = [](const Yaml& file) { return file["platforms"].is_null(); };
    std::stable_partition(files.begin(), files.begin() + static_cast<std::ptrdiff_t>(built_in), is_general);
    std::erase_if(files, [&](const Yaml& file) {
        const auto names = mapped(file["platforms"].items(),
                                  [](const Yaml& item) { return item.choice(platform::names()); });
        return !is_general(file) && !has(names, to_string(platform));
    });
    auto knowledge = std::make_unique<Knowledge>();
    knowledge->platform = platform;
    read_files(files, *knowledge);
    return knowledge;
}

} // namespace gpuenv::recipe
