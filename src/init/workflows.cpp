#include "workflows.hpp"

#include <unistd.h>

#include <map>

#include <gpuvitals/detail/text/json_writer.hpp>

#include "nightly/command_line.hpp"

namespace gpuvitals::detail::tool {
namespace {

using script_lines = std::vector<std::string>;

constexpr std::string_view github_form =
    R"yaml(# Written by `gpuvitals init github`, and yours to edit.
name: gpuvitals

on:
  pull_request:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      start:
        description: Begin the history
        type: boolean

permissions:
  contents: read

concurrency:
  group: gpuvitals-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  @source

jobs:
  # The pull request and its base take turns on one runner.
  pull-request:
    if: github.event_name == 'pull_request'
    # The variable GPUVITALS_RUNNER can name a runner of your own. A fork's code never gets it.
    runs-on: >-
      ${{ github.event.pull_request.head.repo.full_name == github.repository
      && vars.GPUVITALS_RUNNER || 'ubuntu-24.04' }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2  # the merge, and its first parent, which is the base
          persist-credentials: false
          @submodules
      @install
      - name: Build both sides
        run: |
          base=$RUNNER_TEMP/base
          git worktree add --force --detach "$base" HEAD^1
          @build_both
      - name: Compare them
        run: |
          base=$RUNNER_TEMP/base
          @compare

  nightly:
    if: >-
      github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
      && github.ref_name == github.event.repository.default_branch
    runs-on: ${{ vars.GPUVITALS_RUNNER || 'ubuntu-24.04' }}
    timeout-minutes: 120
    permissions:
      contents: write  # for the branch gpuvitals-history
    outputs:
      pages: ${{ steps.pages.outcome }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 200  # for the subjects of the commits since the last night
          @submodules
      @install
      - name: Build
        run: |
          @build
      - name: Measure, add to the history, and report
        env:
          START: ${{ inputs.start && '--start' || '' }}
        run: |
          @nightly
      - uses: actions/upload-pages-artifact@v5
        id: pages
        if: ${{ !cancelled() && hashFiles('gpuvitals-site/index.html') != '' }}
        with:
          path: gpuvitals-site
      - name: Keep a night that could not be pushed
        uses: actions/upload-artifact@v7
        if: failure()
        with:
          name: unpushed-results
          path: .git/gpuvitals
          include-hidden-files: true
          if-no-files-found: ignore

  # A red night is the one that most needs its pages.
  pages:
    needs: nightly
    if: ${{ !cancelled() && needs.nightly.outputs.pages == 'success' }}
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/deploy-pages@v5
        id: deploy
)yaml";

constexpr std::string_view github_install = R"yaml(- uses: actions/cache@v6
  with:
    path: ${{ runner.temp }}/gpuvitals
    key: gpuvitals-${{ env.GPUVITALS_PIN }}-${{ runner.environment }}-${{ runner.arch }}
- name: Install gpuvitals
  run: |
    source=$RUNNER_TEMP/gpuvitals-source
    @fetch
    @call_install
    echo "$RUNNER_TEMP/gpuvitals/bin" >>"$GITHUB_PATH"
)yaml";

constexpr std::string_view gitlab_form =
    R"yaml(# Written by `gpuvitals init gitlab`, and yours to edit.
.gpuvitals:
  image: debian:12
  # For a runner of your own, add its `tags` here.
  timeout: 2h
  needs: []
  variables:
    @source
    GIT_DEPTH: "200"  # for the subjects of the commits since the last night
    @submodules
  cache:
    key: gpuvitals-$GPUVITALS_PIN
    paths: [.gpuvitals]
    when: always
  before_script:
    - command -v git || { apt-get update && apt-get install -y git; }
    - |
      source=$(mktemp -d)
      @fetch
      @call_install
      export PATH="$CI_PROJECT_DIR/.gpuvitals/bin:$PATH"

# The merge request and its base take turns on one runner.
gpuvitals-merge-request:
  extends: .gpuvitals
  interruptible: true
  rules:
    # A fork's code runs only on the fork's own runners.
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_PROJECT_ID
  script:
    - |
      base=$(mktemp -d)
      commit=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
      git cat-file -e "$commit" || git fetch origin "$commit"
      git worktree add --force --detach "$base" "$commit"
      @build_both
    - |
      @compare
  artifacts:
    when: always
    expose_as: gpuvitals summary
    paths: [gpuvitals-summary.md]
    reports:
      junit: gpuvitals-junit.xml
      codequality: gpuvitals-quality.json

gpuvitals-nightly:
  extends: .gpuvitals
  resource_group: gpuvitals-nightly
  rules: &nightly
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && ($CI_PIPELINE_SOURCE == "schedule" || $GPUVITALS_START)
  script:
    - |
      @build
    - |
      @nightly
  after_script:
    # A night that could not be pushed is kept with the artifacts.
    - cp -r .git/gpuvitals gpuvitals-unpushed || true
  artifacts:
    when: always
    paths: [gpuvitals-site, gpuvitals-unpushed]

# A red night is the one that most needs its pages.
gpuvitals-pages:
  image: debian:12
  needs: [gpuvitals-nightly]
  rules: *nightly
  when: always
  script: test -f gpuvitals-site/index.html
  pages:
    publish: gpuvitals-site
  artifacts:
    paths: [gpuvitals-site]
)yaml";

script_lines lines_of(std::string_view text) {
  script_lines lines;
  while (!text.empty()) lines.emplace_back(take_until(text, '\n'));
  return lines;
}

/// A line that is just "@name" gives way to that part's lines, at its depth. What is filled in is
/// never read again.
std::string filled(std::string_view form, const std::map<std::string, script_lines>& parts) {
  std::string out;
  for (const std::string& line : lines_of(form)) {
    const std::size_t mark = line.rfind('@');
    const auto part = mark == std::string::npos ? parts.end() : parts.find(line.substr(mark + 1));
    if (part == parts.end()) {
      out += line + '\n';
      continue;
    }
    for (const std::string& each : part->second) out += line.substr(0, mark) + each + '\n';
  }
  return out;
}

std::string variable_line(const std::string& name, const std::string& value, const char* meaning) {
  json_writer quoted;
  quoted.value(value);
  return name + ": " + quoted.text() +
         (value.empty() ? std::string("  # FILL IN: ") + meaning : "");
}

bool has_submodules() { return ::access(".gitmodules", F_OK) == 0; }

/// What comes before a command, so that it finds the checkout's own Python.
std::string with_path(const project& of) {
  return of.has_environment ? "PATH=\"$PWD/.venv/bin:$PATH\" " : "";
}

/// `prefix` is the quoted folder that holds gpuvitals.
std::string call_install(const project& of, const std::string& prefix) {
  return std::string(R"("$source/ci/install" )") + (of.is_python ? "--pip " : "") + prefix +
         (of.packages.empty() ? "" : ' ' + shell_line(of.packages));
}

/// A new environment first gets our wheel. Its tests then have the fixture, and a requirement that
/// names gpuvitals is not looked up in a registry.
script_lines build_one(const project& of, const std::string& prefix) {
  script_lines lines;
  for (const std::string& line : of.build) {
    lines.push_back(line);
    if (of.is_python && line == make_environment)
      lines.push_back(".venv/bin/pip install " + prefix + "/wheel/*.whl");
  }
  return lines;
}

script_lines build_both(const script_lines& build) {
  script_lines lines;
  if (has_submodules()) lines.emplace_back("git -C \"$base\" submodule update --init --recursive");
  if (build.empty()) return lines;
  lines.insert(lines.end(), {"for tree in \"$base\" \"$PWD\"; do", "  cd \"$tree\""});
  for (const std::string& line : build) lines.push_back("  " + line);
  lines.emplace_back("done");
  return lines;
}

/// `outputs` are the gate's flags.
script_lines compare_both(const project& of, const std::string& outputs) {
  if (of.kind == command_kind::scenarios || of.kind == command_kind::benchmarks) {
    const std::string program = shell_word(of.command[0]);
    const std::string arguments = shell_line({of.command.begin() + 1, of.command.end()});
    return {"gpuvitals ab \"$base\"/" + program + ' ' + program + " --budget 20m \\",
            "  " + outputs + (arguments.empty() ? "" : " -- " + arguments)};
  }
  if (of.kind == command_kind::job) {
    const std::string command = with_path(of) + shell_line(of.command);
    return {"export base",
            "# shellcheck disable=SC2016",
            "gpuvitals ab --budget 20m --commands \\",
            "  " + shell_word("cd \"$base\" && " + command) + " \\",
            "  " + shell_word(command) + " \\",
            "  " + outputs};
  }
  // The second side takes the sizes that the first has fitted.
  const std::string measure = with_path(of) + "gpuvitals nightly --history \"$base.before\" ";
  return {"(cd \"$base\" && " + measure + "--start --once --out \"$base.before\" " +
              measured_part(of) + ") || true",
          measure + "--once --out \"$base.after\" " + measured_part(of) + " || test $? = 1",
          "gpuvitals compare \"$base.before\" \"$base.after\" " + outputs};
}

std::map<std::string, script_lines> common_parts(const project& of, const install_source& from,
                                                 const std::string& prefix,
                                                 const std::string& start) {
  const script_lines build = build_one(of, prefix);
  return {{"source",
           {variable_line("GPUVITALS_FROM", from.address, "the address of gpuvitals' repository"),
            variable_line("GPUVITALS_PIN", from.commit, "the full hash of one of its commits")}},
          {"fetch",
           {R"(git init --quiet "$source")",
            R"(git -C "$source" fetch --depth 1 "${GPUVITALS_FROM:?}" "${GPUVITALS_PIN:?}")",
            R"(git -C "$source" checkout --quiet FETCH_HEAD)"}},
          {"call_install", {call_install(of, prefix)}},
          {"build", build.empty() ? script_lines{"true  # there is nothing to build"} : build},
          {"build_both", build_both(build)},
          {"nightly",
           {with_path(of) + "gpuvitals nightly --branch gpuvitals-history " + start + " \\",
            "  --site gpuvitals-site " + measured_part(of)}}};
}

}  // namespace

std::string measured_part(const project& of) { return "-- " + shell_line(of.command); }

workflow_file github_workflow(const project& of, const install_source& from) {
  auto parts = common_parts(of, from, R"("$RUNNER_TEMP/gpuvitals")", R"(${START:+"$START"})");
  parts["submodules"] = lines_of(has_submodules() ? "submodules: recursive" : "");
  parts["install"] = lines_of(filled(github_install, parts));
  parts["compare"] = compare_both(of, R"(--markdown "$GITHUB_STEP_SUMMARY" --annotate)");
  return {".github/workflows/gpuvitals.yml", filled(github_form, parts)};
}

workflow_file gitlab_jobs(const project& of, const install_source& from) {
  auto parts =
      common_parts(of, from, R"("$CI_PROJECT_DIR/.gpuvitals")", "${GPUVITALS_START:+--start}");
  parts["submodules"] = lines_of(has_submodules() ? "GIT_SUBMODULE_STRATEGY: recursive" : "");
  parts["compare"] = compare_both(of,
                                  "--markdown gpuvitals-summary.md --junit gpuvitals-junit.xml "
                                  "--code-quality gpuvitals-quality.json");
  return {".gitlab/gpuvitals.yml", filled(gitlab_form, parts)};
}

}  // namespace gpuvitals::detail::tool
