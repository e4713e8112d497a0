/* Made by scripts/layouts/add from each release's own headers. */
/* clang-format off */
{
	.version = "8.1",
	.at = {
		.globals_frame=488, .frame_opline=0, .frame_function=24, .frame_info=40,
		.frame_previous=48, .call_top=131072, .user_function=2, .function_name=8,
		.function_class=16, .function_file=144, .function_first_line=152,
		.function_oplines=72, .function_opline_count=68, .opline_bytes=32,
		.opline_line=24, .class_name=8, .text_hash=8, .text_length=16, .text_data=24,
	},
},
{
	.version = "8.2",
	.at = {
		.globals_frame=488, .frame_opline=0, .frame_function=24, .frame_info=40,
		.frame_previous=48, .call_top=131072, .user_function=2, .function_name=8,
		.function_class=16, .function_file=152, .function_first_line=160,
		.function_oplines=88, .function_opline_count=80, .opline_bytes=32,
		.opline_line=24, .class_name=8, .text_hash=8, .text_length=16, .text_data=24,
	},
},
{
	.version = "8.4",
	.at = {
		.globals_frame=488, .frame_opline=0, .frame_function=24, .frame_info=40,
		.frame_previous=48, .call_top=131072, .user_function=2, .function_name=8,
		.function_class=16, .function_file=168, .function_first_line=176,
		.function_oplines=104, .function_opline_count=96, .opline_bytes=32,
		.opline_line=24, .class_name=8, .text_hash=8, .text_length=16, .text_data=24,
	},
},
{
	.version = "8.5",
	.at = {
		.globals_frame=512, .frame_opline=0, .frame_function=24, .frame_info=40,
		.frame_previous=48, .call_top=131072, .user_function=2, .function_name=8,
		.function_class=16, .function_file=168, .function_first_line=176,
		.function_oplines=104, .function_opline_count=96, .opline_bytes=32,
		.opline_line=24, .class_name=8, .text_hash=8, .text_length=16, .text_data=24,
	},
},
