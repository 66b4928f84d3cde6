find_program(LOOPC loopc REQUIRED)

# loopc_sources(TARGET FILE.lp [OPTION...]) compiles FILE.lp into TARGET, which can then include FILE.h.
function(loopc_sources target source)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM LAST_ONLY name)
    # Two targets may compile one source with different options.
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.loopc")
    set(output "${folder}/${name}")
    get_target_property(sources ${target} SOURCES)
    if("${output}.cu" IN_LIST sources)
        message(FATAL_ERROR "${target} already has a loopc source that is named ${name}")
    endif()
    add_custom_command(
        OUTPUT "${output}.cu" "${output}.h"
        COMMAND "${LOOPC}" "${source}" -o "${output}.cu" --header "${output}.h" --no-stub --depfile "${output}.d" ${ARGN}
        DEPENDS "${source}" "${LOOPC}"
        DEPFILE "${output}.d"
        VERBATIM)
    target_sources(${target} PRIVATE "${output}.cu" "${output}.h")
    target_include_directories(${target} PRIVATE "${folder}" ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
    target_compile_features(${target} PRIVATE cuda_std_17)

    # With CUDA 12, CMake's default is 52, which is too old. Newer GPUs compile the PTX for 75 when it loads.
    get_target_property(architectures ${target} CUDA_ARCHITECTURES)
    if(architectures MATCHES "^(|52|.*NOTFOUND)$")
        set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES 75)
    endif()
endfunction()
