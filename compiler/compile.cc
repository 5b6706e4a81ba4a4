#include "compiler/compile.h"

#include "compiler/emit/writer.h"
#include "compiler/onnx/importer.h"
#include "compiler/tflite/importer.h"
#include "host/error.h"

namespace lutra::compiler {

namespace {

/// One method, and the position of its signature if it is a .tflite file's.
struct Job : Source {
  std::optional<size_t> signature{};
};

std::vector<Job> list_jobs(std::span<const Source> sources) {
  std::vector<Job> jobs;
  for (const Source& source : sources) {
    if (!tflite::is_tflite(source.path)) {
      jobs.push_back({source});
      continue;
    }
    const std::vector<std::string> methods = refusing_at(source.path.string(), [&] {
      return tflite::list_methods(source.path, source.method, sources.size() == 1);
    });
    for (size_t position = 0; position < methods.size(); ++position)
      jobs.push_back({{methods[position], source.path}, position});
  }
  std::set<std::string> names;
  for (const Job& job : jobs) {
    if (!names.insert(job.method).second)
      refuse("two methods are named '", job.method, "'; name each as METHOD=MODEL");
  }
  return jobs;
}

}  // namespace

std::vector<std::string> list_methods(std::span<const Source> sources) {
  return map_list(list_jobs(sources), &Job::method);
}

Compiled compile_models(std::span<const Source> sources, const Options& options) {
  const std::vector<Job> jobs = list_jobs(sources);
  const std::vector<std::string> methods = map_list(jobs, &Job::method);
  Compiled compiled;
  std::vector<Graph> graphs;
  Metadata metadata(options.metadata.begin(), options.metadata.end());
  std::set<std::string> custom_operators;
  for (const Job& job : jobs) {
    refusing_at(job.path.string(), [&] {
      Options own = options_for(job.method, methods, options);
      ImportedModel model = job.signature
                                ? tflite::import_method(job.path, *job.signature, job.method, own)
                                : import_onnx(job.path, job.method, own);
      graphs.push_back(complete(std::exchange(model.graph, {}), own));
      compiled.reports.push_back({model.node_count, graphs.back().tally});
      compiled.external_data.merge(model.external_data);
      custom_operators.merge(model.custom_operators);
      for (const auto& [key, value] : model.metadata) {
        metadata.emplace(jobs.size() > 1 ? join_text(job.method, ".", key) : key, value);
      }
    });
  }
  for (const auto& [name, result] : options.custom_operators) {
    if (custom_operators.contains(name)) continue;
    refuse("--custom-op ", name, " is unused: no output depends on a node of that domain and type");
  }
  compiled.program = write_program(graphs, metadata);
  return compiled;
}

}  // namespace lutra::compiler
