#pragma once

#include "common/process.hpp"
#include "recipe/knowledge_reader.hpp"
#include "recipe/recipe.hpp"
#include "support/yaml.hpp"

namespace gpuenv::recipe {

/// A requirements file is read as a recipe that names it and nothing else. `variables` are for such files.
Recipe read_recipe(const fs::path& file, const LazyKnowledge& knowledge, const Variables& variables = {});
Recipe parse_recipe(std::string_view text, const fs::path& file, const LazyKnowledge& knowledge,
                    const Variables& variables = {});

/// The same for keys that stand inside another kind of file.
void read_keys(const Yaml& root, const fs::path& file, const LazyKnowledge& knowledge,
               const Variables& variables, Recipe& recipe);

/// Whether it can name a group or a target.
bool is_plain_name(const std::string& text);

/// A host's name, or `{gpus, driver, glibc}`. `host` is not detected here: only its name is set.
Target read_target(const Yaml& node, const Knowledge& knowledge);

/// A version such as "3.11", or a range.
void ask_for_python(const std::string& text, Spec& spec);
/// One item of `prefer`. Of two for one name, the first counts.
void prefer(const pypi::Requirement& requirement, Leaning& leaning);

} // namespace gpuenv::recipe
