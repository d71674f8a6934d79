// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ibaddr doctor: this host's GIDs, and what about the host will break a job. */
#include <arpa/inet.h>
#include <string.h>

#include "doctor.h"
#include "peer.h"

#define MAX_PEERS	1000000
#define INDENT		4

static unsigned int rdma_mtu(const struct rdma_port *port)
{
	return 128 << port->attr.active_mtu;
}

static const char *gid_text(const struct port_gid *gid, char text[INET6_ADDRSTRLEN])
{
	return inet_ntop(AF_INET6, gid->entry.gid.raw, text, INET6_ADDRSTRLEN);
}

static const char *address_text(const struct port_gid *gid, char text[INET6_ADDRSTRLEN])
{
	return gid->address.len ? address_format(&gid->address, text) : NULL;
}

static void print_gid(const struct rdma_port *port, const struct port_gid *gid)
{
	char text[INET6_ADDRSTRLEN];

	printf("%s index %u type %s", port->shown, gid->entry.gid_index, gid->type);
	if (!port->is_roce)
		printf(" gid %s", gid_text(gid, text));
	if (gid->netdev)
		printf(" dev %s", gid->netdev->shown);
	if (address_text(gid, text))
		printf(" address %s", text);
	if (gid->netdev)
		printf(" mtu %u", gid->netdev->mtu);
	printf(" rdma-mtu %u\n", rdma_mtu(port));
}

static const struct finding *first_of(const struct fault *fault)
{
	const struct finding *finding = patient.findings;

	while (finding->fault != fault)
		finding++;
	return finding;
}

/* Eight rails with one fault get one explanation. */
static void print_fault(const struct fault *fault)
{
	printf("\n%s\n", fault->name);
	print_wrapped(stdout, "", INDENT, fault->advice);
	for_each(finding, patient.findings, patient.nr_findings) {
		if (finding->fault != fault)
			continue;
		printf("%*s%s\n", INDENT, "* ", finding->message);
		for_each(command, finding->commands, finding->nr_commands)
			printf("%*s%s\n", 2 * INDENT, "", *command);
	}
}

static void print_text(void)
{
	for_each(port, patient.ports, patient.nr_ports)
		for_each(gid, port->gids, port->nr_gids)
			print_gid(port, gid);
	for_each(finding, patient.findings, patient.nr_findings)
		if (finding == first_of(finding->fault))
			print_fault(finding->fault);
}

static struct json_object *add_array(struct json_object *parent, const char *key)
{
	struct json_object *array = json_object_new_array();

	json_add(parent, key, array);
	return array;
}

static struct json_object *append_object(struct json_object *array)
{
	struct json_object *object = must(json_object_new_object());

	json_append(array, object);
	return object;
}

static void add_port_json(const struct rdma_port *port, struct json_object *object)
{
	struct json_object *gids;

	json_add_text(object, "rdma_device", text_shown(port->device));
	json_add_number(object, "rdma_port", port->number);
	json_add_number(object, "rdma_mtu", rdma_mtu(port));

	gids = add_array(object, "gids");
	for_each(gid, port->gids, port->nr_gids) {
		char text[INET6_ADDRSTRLEN];

		object = append_object(gids);
		json_add_number(object, "index", gid->entry.gid_index);
		json_add_text(object, "type", gid->type);
		json_add_text(object, "gid", gid_text(gid, text));
		json_add_text(object, "address", address_text(gid, text));
		if (gid->netdev) {
			json_add_text(object, "dev", gid->netdev->shown);
			json_add_number(object, "mtu", gid->netdev->mtu);
		}
	}
}

static void add_finding_json(const struct finding *finding, struct json_object *object)
{
	struct json_object *commands;

	json_add_text(object, "finding", finding->fault->name);
	json_add_text(object, "dev", finding->netdev ? finding->netdev->shown : NULL);
	json_add_text(object, "message", finding->message);
	json_add_text(object, "advice", finding->fault->advice);

	commands = add_array(object, "commands");
	for_each(command, finding->commands, finding->nr_commands)
		json_append(commands, must(json_object_new_string(*command)));
}

static void print_json(void)
{
	struct json_object *root = must(json_object_new_object()), *list;

	json_add(root, "healthy", json_object_new_boolean(!patient.nr_findings));
	list = add_array(root, "ports");
	for_each(port, patient.ports, patient.nr_ports)
		add_port_json(port, append_object(list));
	list = add_array(root, "findings");
	for_each(finding, patient.findings, patient.nr_findings)
		add_finding_json(finding, append_object(list));
	json_print(root, "\n");
}

static size_t parse_peers(const char *text)
{
	long peers = args_number(text, MAX_PEERS);

	if (peers < 1)
		die(EXIT_INPUT, "peers \"%s\" is not a number from 1 to %d", text, MAX_PEERS);
	return peers;
}

static int do_doctor(char **argv)
{
	size_t nr_names = 0, peers = 0;
	char **names = NULL;

	error_status = EXIT_UNCHECKED;
	for (; *argv && (!strcmp(*argv, "dev") || !strcmp(*argv, "peers")); argv += 2) {
		if (!argv[1])
			die(EXIT_INPUT, "\"%s\" needs a value", *argv);
		if (!strcmp(*argv, "peers")) {
			peers = parse_peers(argv[1]);
			continue;
		}
		names = grow(names, nr_names, sizeof(*names));
		names[nr_names++] = argv[1];
	}
	args_end(argv);

	survey_host(names, nr_names);
	examine_ports();
	examine_subnets();
	examine_tables(peers);
	examine_module();

	if (json_output)
		print_json();
	else
		print_text();
	return patient.nr_findings ? EXIT_FAILED : EXIT_OK;
}

const struct command doctor_command = {
	.name = "doctor",
	.arguments = " [dev DEV]... [peers N]",
	.purpose = "List this host's GIDs, and what will break a job, with the commands that mend it.",
	.run = do_doctor,
};
