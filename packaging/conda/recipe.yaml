# For conda:  rattler-build build --recipe packaging/conda
# `gpuvitals` has the programs and the library, and `gpuvitals-headers` the header-only library.
# Both are built without the CUDA toolkit. A project that links gpuvitals::cuda uses its own.

context:
  version: "0.2.0"
  programs: ${{ contents == "all" }}

package:
  name: ${{ "gpuvitals" if programs else "gpuvitals-headers" }}
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    - >-
      cmake --preset release ${CMAKE_ARGS} -DCMAKE_INSTALL_PREFIX="${PREFIX}"
      -DCMAKE_INSTALL_LIBDIR=lib -DGPUVITALS_TESTS=OFF -DGPUVITALS_CUDA=OFF
      -DGPUVITALS_PROGRAMS=${{ "ON" if programs else "OFF" }}
    - >-
      cmake --build build -j "${CPU_COUNT}"
      --target ${{ "all" if programs else "gpuvitals_single_header" }}
    - cmake --install build

requirements:
  build:
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake >=3.22
    - ninja
  host:
    - if: programs
      then:
        - cli11
        - eigen
        - hdf5 1.14.* nompi_*
        - libboost-headers
        - libdeflate
        - libsqlite
        - pugixml
        - simdjson
        - tomlplusplus
        - zlib
  run_constraints:
    # The two hold the same headers.
    - ${{ "gpuvitals-headers" if programs else "gpuvitals" }} <0.0a0

tests:
  - if: programs
    then:
      script:
        - gpuvitals --version | grep -F ${{ version }}
        - gpuvitals-scenarios preallocation --device host --out history
        - gpuvitals report history --out site
        - test -s site/index.html
  - files:
      source: [tests/consumer/project/]
    requirements:
      run:
        - ${{ compiler("cxx") }}
        - cmake
        - doctest
        - ninja
    script:
      - >-
        cmake -S tests/consumer/project -B consumer -G Ninja -DCMAKE_CXX_FLAGS=-O0
        -DFROM="${PREFIX}" -DPARTS=doctest
      - cmake --build consumer
      - ctest --test-dir consumer --output-on-failure --no-tests=error

about:
  summary: Tests that fail when a GPU goes idle or its memory goes missing, and say why
  license: Apache-2.0
  license_file: LICENSE
