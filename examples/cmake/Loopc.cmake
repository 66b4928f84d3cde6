find_program(LOOPC loopc REQUIRED)

# loopc_sources(TARGET FILE.lp [OPTION...]) compiles FILE.lp into TARGET, which can then include FILE.h.
function(loopc_sources target source)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM name)
    set(output "${CMAKE_CURRENT_BINARY_DIR}/${name}")
    add_custom_command(
        OUTPUT "${output}.cu" "${output}.h"
        COMMAND "${LOOPC}" "${source}" -o "${output}.cu" --header "${output}.h" --no-stub --depfile "${output}.d" ${ARGN}
        DEPENDS "${source}" "${LOOPC}"
        DEPFILE "${output}.d"
        VERBATIM)
    target_sources(${target} PRIVATE "${output}.cu" "${output}.h")
    target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}" ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
    target_compile_features(${target} PRIVATE cuda_std_17)
endfunction()
