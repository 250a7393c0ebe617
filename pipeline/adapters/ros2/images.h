#ifndef SACCADE_ROS_IMAGES_H
#define SACCADE_ROS_IMAGES_H

#include <saccade/saccade.h>
#include <sensor_msgs/msg/image.h>

/* Points `input` at a message's pixels. False, and why, if they cannot be read. */
bool images_describe(const sensor_msgs__msg__Image *image, saccade_input *input,
                     saccade_error *error);

#endif
