#include "parameter_services.h"

#include "log.h"

#include <rcl_interfaces/msg/parameter_descriptor.h>
#include <rcl_interfaces/msg/parameter_type.h>
#include <rcl_interfaces/msg/parameter_value.h>
#include <rcl_interfaces/msg/set_parameters_result.h>
#include <rcl_interfaces/srv/describe_parameters.h>
#include <rcl_interfaces/srv/get_parameter_types.h>
#include <rcl_interfaces/srv/get_parameters.h>
#include <rcl_interfaces/srv/list_parameters.h>
#include <rcl_interfaces/srv/set_parameters.h>
#include <rcl_interfaces/srv/set_parameters_atomically.h>
#include <rosidl_runtime_c/primitives_sequence_functions.h>
#include <rosidl_runtime_c/string_functions.h>
#include <string.h>

#define MESSAGE(name) rcl_interfaces__msg__##name
#define SERVICE(name) rcl_interfaces__srv__##name

static const char READ_ONLY[] = "the parameters are read when the node starts";

static const rcl_variant_t *value_of(const parameters *known,
                                     const rosidl_runtime_c__String *name) {
    const parameter *found = parameters_find(known, name->data);
    return found ? found->value : NULL;
}

static uint8_t type_of(const rcl_variant_t *value) {
    return !value                 ? MESSAGE(ParameterType__PARAMETER_NOT_SET)
           : value->bool_value    ? MESSAGE(ParameterType__PARAMETER_BOOL)
           : value->integer_value ? MESSAGE(ParameterType__PARAMETER_INTEGER)
           : value->double_value  ? MESSAGE(ParameterType__PARAMETER_DOUBLE)
           : value->string_value  ? MESSAGE(ParameterType__PARAMETER_STRING)
                                  : MESSAGE(ParameterType__PARAMETER_STRING_ARRAY);
}

static void write_value(const rcl_variant_t *value, MESSAGE(ParameterValue) * written) {
    written->type = type_of(value);
    if (!value)
        return;
    written->bool_value = value->bool_value && *value->bool_value;
    written->integer_value = value->integer_value ? *value->integer_value : 0;
    written->double_value = value->double_value ? *value->double_value : 0;
    if (value->string_value)
        rosidl_runtime_c__String__assign(&written->string_value, value->string_value);
    if (value->string_array_value)
        rosidl_runtime_c__String__Sequence__init(&written->string_array_value,
                                                 value->string_array_value->size);
    for (size_t index = 0; value->string_array_value && index < written->string_array_value.size;
         index++)
        rosidl_runtime_c__String__assign(&written->string_array_value.data[index],
                                         value->string_array_value->data[index]);
}

static bool is_listed(const char *name, const rosidl_runtime_c__String__Sequence *prefixes) {
    for (const rosidl_runtime_c__String *prefix = prefixes->data;
         prefix < prefixes->data + prefixes->size; prefix++)
        if (strncmp(name, prefix->data, prefix->size) == 0 && strchr(".", name[prefix->size]))
            return true;
    return prefixes->size == 0;
}

static void fill_ListParameters(const parameters *known,
                                const SERVICE(ListParameters_Request) * request,
                                SERVICE(ListParameters_Response) * response) {
    rosidl_runtime_c__String__Sequence *names = &response->result.names;
    if (!rosidl_runtime_c__String__Sequence__init(names, known->count))
        return;
    names->size = 0;
    for (const parameter *one = known->all; one < known->all + known->count; one++)
        if (is_listed(one->name, &request->prefixes))
            rosidl_runtime_c__String__assign(&names->data[names->size++], one->name);
}

static void fill_GetParameters(const parameters *known,
                               const SERVICE(GetParameters_Request) * request,
                               SERVICE(GetParameters_Response) * response) {
    MESSAGE(ParameterValue__Sequence__init)(&response->values, request->names.size);
    for (size_t index = 0; index < response->values.size; index++)
        write_value(value_of(known, &request->names.data[index]), &response->values.data[index]);
}

static void fill_GetParameterTypes(const parameters *known,
                                   const SERVICE(GetParameterTypes_Request) * request,
                                   SERVICE(GetParameterTypes_Response) * response) {
    rosidl_runtime_c__uint8__Sequence__init(&response->types, request->names.size);
    for (size_t index = 0; index < response->types.size; index++)
        response->types.data[index] = type_of(value_of(known, &request->names.data[index]));
}

static void fill_DescribeParameters(const parameters *known,
                                    const SERVICE(DescribeParameters_Request) * request,
                                    SERVICE(DescribeParameters_Response) * response) {
    MESSAGE(ParameterDescriptor__Sequence__init)(&response->descriptors, request->names.size);
    for (size_t index = 0; index < response->descriptors.size; index++) {
        MESSAGE(ParameterDescriptor) *descriptor = &response->descriptors.data[index];
        const parameter *found = parameters_find(known, request->names.data[index].data);
        rosidl_runtime_c__String__copy(&request->names.data[index], &descriptor->name);
        rosidl_runtime_c__String__assign(&descriptor->description, found ? found->meaning : "");
        descriptor->type = type_of(found ? found->value : NULL);
        descriptor->read_only = true;
    }
}

static void fill_SetParameters(const parameters *known,
                               const SERVICE(SetParameters_Request) * request,
                               SERVICE(SetParameters_Response) * response) {
    (void)known;
    MESSAGE(SetParametersResult__Sequence__init)(&response->results, request->parameters.size);
    for (size_t index = 0; index < response->results.size; index++)
        rosidl_runtime_c__String__assign(&response->results.data[index].reason, READ_ONLY);
}

static void fill_SetParametersAtomically(const parameters *known,
                                         const SERVICE(SetParametersAtomically_Request) * request,
                                         SERVICE(SetParametersAtomically_Response) * response) {
    (void)known, (void)request;
    rosidl_runtime_c__String__assign(&response->result.reason, READ_ONLY);
}

/* clang-format off */
#define SERVICES(X) \
    X(ListParameters, "~/list_parameters") X(GetParameters, "~/get_parameters") \
    X(GetParameterTypes, "~/get_parameter_types") X(DescribeParameters, "~/describe_parameters") \
    X(SetParameters, "~/set_parameters") X(SetParametersAtomically, "~/set_parameters_atomically")
/* clang-format on */

#define DEFINE_ANSWER(type, name)                                                                  \
    static void answer_##type(const rcl_service_t *service, const parameters *known) {             \
        SERVICE(type##_Request) *request = SERVICE(type##_Request__create)();                      \
        SERVICE(type##_Response) *response = SERVICE(type##_Response__create)();                   \
        rmw_request_id_t asker;                                                                    \
        if (request && response && rcl_take_request(service, &asker, request) == RCL_RET_OK) {     \
            fill_##type(known, request, response);                                                 \
            ros_did(rcl_send_response(service, &asker, response), "answer " name);                 \
        }                                                                                          \
        SERVICE(type##_Request__destroy)(request);                                                 \
        SERVICE(type##_Response__destroy)(response);                                               \
    }
SERVICES(DEFINE_ANSWER)

#define LIST_ROW(type, text)                                                                       \
    {.name = (text),                                                                               \
     .support = ROSIDL_TYPESUPPORT_INTERFACE__SERVICE_SYMBOL_NAME(rosidl_typesupport_c,            \
                                                                  rcl_interfaces, srv, type),      \
     .answer = answer_##type},
static const struct {
    const char *name;
    const rosidl_service_type_support_t *(*support)(void);
    void (*answer)(const rcl_service_t *service, const parameters *known);
} KINDS[PARAMETER_SERVICE_COUNT] = {SERVICES(LIST_ROW)};

bool parameter_services_open(rcl_service_t *services, rcl_node_t *node) {
    rcl_service_options_t options = rcl_service_get_default_options();
    options.qos = rmw_qos_profile_parameters;
    for (size_t index = 0; index < PARAMETER_SERVICE_COUNT; index++)
        if (!ros_did(rcl_service_init(&services[index], node, KINDS[index].support(),
                                      KINDS[index].name, &options),
                     "offer the parameters"))
            return false;
    return true;
}

void parameter_services_close(rcl_service_t *services, rcl_node_t *node) {
    for (size_t index = 0; index < PARAMETER_SERVICE_COUNT; index++)
        ros_did(rcl_service_fini(&services[index], node), "close a service");
}

void parameter_services_answer(const rcl_service_t *services, size_t index,
                               const parameters *known) {
    KINDS[index].answer(&services[index], known);
}
