#include "common/loader_cache.hpp"
#include "probe/mappings.hpp"
#include "probe/plan.hpp"
#include "probe/process.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace gpuenv::probe {
namespace {

struct Family {
    const char* name;
    const char* file_prefix;
};

constexpr auto families = std::to_array<Family>({
    {"cudart", "libcudart.so."},
    {"cublas", "libcublas.so."},
    {"cudnn", "libcudnn.so."},
    {"cufft", "libcufft.so."},
    {"curand", "libcurand.so."},
    {"cusolver", "libcusolver.so."},
    {"cusparse", "libcusparse.so."},
    {"nvrtc", "libnvrtc.so."},
    {"nvjitlink", "libnvJitLink.so."},
    {"nccl", "libnccl.so."},
    {"cupti", "libcupti.so."},
});

struct Place {
    std::vector<fs::path> files;
    bool searched = false;
};

std::vector<fs::path> files_in(const Strings& folders) {
    std::vector<fs::path> files;
    for (const std::string& folder : folders) {
        append(files, children_of(folder));
    }
    return files;
}

std::vector<PlannedLibrary> members(const Family& family, const Place& place) {
    std::vector<PlannedLibrary> found;
    std::set<std::string> sonames;
    for (const fs::path& file : place.files) {
        if (!file.filename().native().starts_with(family.file_prefix) ||
            file.parent_path().filename() == "stubs") {
            continue;
        }
        const std::string soname = read_soname(file).value_or("");
        if (!soname.empty() && sonames.insert(soname).second) {
            found.push_back({family.name, soname, fs::absolute(file), "", place.searched});
        }
    }
    return found;
}

} // namespace

Plan system_plan(const Variables& environment) {
    std::string toolkit = value_of(environment, "CUDA_HOME");
    if (toolkit.empty()) {
        toolkit = "/usr/local/cuda";
    }
    const auto cached = cached_libraries();
    const std::array<Place, 3> places{{
        {files_in(words(value_of(environment, "LD_LIBRARY_PATH"), ":;")), true},
        {{cached.begin(), cached.end()}, true},
        {files_in({toolkit + "/lib64", toolkit + "/lib", toolkit + "/extras/CUPTI/lib64"}), false},
    }};
    Plan plan;
    plan.name = "system";
    for (const Family& family : families) {
        for (const Place& place : places) {
            if (const auto found = members(family, place); !found.empty()) {
                plan.libraries.insert(plan.libraries.end(), found.begin(), found.end());
                break;
            }
        }
    }
    return plan;
}

} // namespace gpuenv::probe
