set(SACCADE_MODEL ${PROJECT_SOURCE_DIR}/config/model/saccade-face.onnx CACHE STRING
    "The ONNX file to compile in, or OFF for none")

saccade_add_module(detect SOURCES cpu/candidates.c cpu/chain.c cpu/pieces.c
  cpu/rows_scalar.c FOLDERS model ../people)

saccade_add_vector_sources(detect cpu/rows)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(detect PRIVATE cpu/rows_avx512.c)
  set_source_files_properties(cpu/rows_avx512.c PROPERTIES COMPILE_OPTIONS -mavx512f)
endif()

# So that its square roots are taken a vector at a time.
set_source_files_properties(../people/camera_motion.c PROPERTIES COMPILE_OPTIONS -fno-math-errno)

if(SACCADE_MODEL)
  get_filename_component(model_path "${SACCADE_MODEL}" ABSOLUTE BASE_DIR ${PROJECT_SOURCE_DIR})
  if(NOT EXISTS "${model_path}")
    message(FATAL_ERROR "SACCADE_MODEL names ${model_path}, which does not exist")
  endif()
  # The assembler takes a plain name from its own folder, so no path has to be quoted for it.
  configure_file("${model_path}" builtin.onnx COPYONLY)
  set_source_files_properties(model/builtin.c PROPERTIES
    COMPILE_DEFINITIONS WITH_BUILTIN_MODEL
    COMPILE_OPTIONS "-Xassembler;-I${CMAKE_CURRENT_BINARY_DIR}"
    OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/builtin.onnx)
endif()

if(SACCADE_HAS_CUDA)
  saccade_add_module(detect_jobs SOURCES cuda/jobs.c cuda/roles.c cuda/shares.c
    cuda/tensor_reuse.c cuda/weights.c)
  string(REPLACE ";" "," sm_versions "${SACCADE_CUDA_SM}")
  target_compile_definitions(detect_jobs PRIVATE BUILT_SM_VERSIONS=${sm_versions})
endif()
saccade_add_kernels(detect_kernels cuda/candidates_cuda.cu cuda/chain_narrow_cuda.cu
  cuda/chain_older_cuda.cu cuda/chain_wide_cuda.cu)
