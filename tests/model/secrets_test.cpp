#include "model/secrets.h"

#include <gmock/gmock.h>

#include "model/secret_values.h"

namespace wireup {
namespace {

using Words = std::vector<std::string>;

TEST(Secrets, AreHiddenInText) {
  const std::pair<std::string, std::string> cases[] = {
      {"MY_VAR=one two", "MY_VAR=<hidden>"},
      {"  my_var=one two", "  my_var=<hidden>"},
      {"  db_url=a=b", "  db_url=<hidden>"},
      {"my_var=one two", "my_var=<hidden>"},
      {"[node1:12] 0: MY_VAR=one two", "[node1:12] 0: MY_VAR=<hidden>"},
      {"MY_VAR=one mpirun -n 4 a.out", "MY_VAR=<hidden> mpirun -n 4 a.out"},
      {"A=x ; export A ; orted -mca ess env", "A=<hidden> ; export A ; orted -mca ess env"},
      {"--global-inherited-env 3 'low=it's so' 'PATH=/bin' 'B=c d' --exec",
       "--global-inherited-env 3 'low=<hidden>' 'PATH=/bin' 'B=<hidden>' --exec"},
      {"run -genv low \"one two\" -genv FI_PROVIDER tcp", "run -genv low <hidden> -genv FI_PROVIDER tcp"},
      {"run -x low='one two' -x UCX_TLS=tcp,self a.out", "run -x low=<hidden> -x UCX_TLS=tcp,self a.out"},
      {"srun: export    : ALL,low=one two", "srun: export    : ALL,low=<hidden>"},
      {"$ srun '--export=ALL,low=one two' a.out", "$ srun '--export=ALL,low=<hidden>' a.out"},
      {"$ export low=one", "$ export low=<hidden>"},
      {"declare -x low=\"one two\"", "declare -x low=<hidden>"},
      {"run --password one --api-token=two", "run --password <hidden> --api-token=<hidden>"},
      {"Authorization: Bearer one", "Authorization: Bearer <hidden>"},
      {R"({"token": "one", "n": 1})", R"({"token": <hidden>, "n": 1})"},
      {R"({"user":"ada","password":"one"})", R"({"user":"ada","password":"<hidden>"})"},
      {"Authorization: token one", "Authorization: token <hidden>"},
      {"run --db-pass one --pass=two", "run --db-pass <hidden> --pass=<hidden>"},
      {"the password = one", "the password = <hidden>"},
      {"get https://ada:one@example.org/x", "get https://<hidden>@example.org/x"},
      {"got MUNGE:AwQFAAB+x/1: back", "got MUNGE:<hidden>: back"},
      {"as eyJhbGciOiJIUzI1NiJ9.eyJzdWIi.x-y now", "as <hidden> now"},
      {"cmd=put key=bc-1 value=0200[2]0A4D0001[8]", "cmd=put key=bc-1 value=<hidden>"},
      {"cmd=put key=k value=mpi#0200A1B20A4D000100$", "cmd=put key=k value=mpi#<hidden>$"},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(without_secrets(text), expected);
    EXPECT_EQ(without_secrets(expected), expected);
  }
}

TEST(Secrets, LeaveTheRestOfTheTextAlone) {
  for (const std::string text : {
           "cmd=barrier_in",
           "[proxy:0:1@node2] cmd=get kvsname=kvs_12_0 key=PMI_process_mapping",
           "cmd=get_result rc=0 msg=success value=(vector,(0,2,2))",
           "  PATH=/usr/bin:/bin",
           "ssh -x -o BatchMode=yes node1",
           "mpirun --map-by slot:PE=4 a.out",
           "mpiuser@node2's password: ",
           "Permission denied (publickey,password).",
           "/opt/0123456789abcdef0123456789abcdef0123456789abcdef01/lib\n\nsecond line\n",
           "MPIDI_OFI_mpi_init_hook(1245): MPI_Init(argc=0x7ffd, comm=MPI_COMM_WORLD) failed",
       }) {
    EXPECT_EQ(without_secrets(text), text);
  }
}

TEST(Secrets, AreHiddenInCommandLines) {
  const std::pair<Words, Words> cases[] = {
      {{"mpirun", "-x", "low=a b", "-x", "PATH", "a.out"}, {"mpirun", "-x", "low=<hidden>", "-x", "PATH", "a.out"}},
      {{"mpiexec", "-genv", "low", "a b", "-env", "FI_PROVIDER", "tcp"},
       {"mpiexec", "-genv", "low", "<hidden>", "-env", "FI_PROVIDER", "tcp"}},
      {{"mpiexec", "-genv", "low=a", "a.out"}, {"mpiexec", "-genv", "low=<hidden>", "a.out"}},
      {{"srun", "--export=ALL,PATH=/bin,low=a b"}, {"srun", "--export=ALL,PATH=/bin,low=<hidden>"}},
      {{"env", "-i", "low=a\nb", "B=c", "a.out", "n=4"}, {"env", "-i", "low=<hidden>", "B=<hidden>", "a.out", "n=4"}},
      {{"sh", "-c", "low='a b' ./a.out; export c=d; ./b.out"},
       {"sh", "-c", "low=<hidden> ./a.out; export c=<hidden>; ./b.out"}},
      {{"orted", "-mca", "orte_precondition_transports", "12-34", "-mca", "ess", "env"},
       {"orted", "-mca", "orte_precondition_transports", "<hidden>", "-mca", "ess", "env"}},
      {{"mpirun", "--mca", "mca_base_env_list", "low=a;b=c"}, {"mpirun", "--mca", "mca_base_env_list", "low=<hidden>"}},
  };
  for (const auto& [command, expected] : cases) {
    EXPECT_EQ(without_secrets(command), expected);
    EXPECT_EQ(without_secrets(expected), expected);
  }
}

TEST(Secrets, FromTheEnvironmentAreHiddenWhereverTheyStand) {
  using namespace std::string_literals;
  SecretValues secrets;
  secrets.learn(proc::Environment{"DB_PASSWORD=swordfish\0PWD=/home/ada/runs\0USE_AUTH=yes\0SHELL=interactive\0"s});
  Capture capture{.job = {.command = {"a.out", "-pswordfish", "--token", "tr0ub4dor"}},
                  .waits = {{{.path = "/data/swordfish/tr0ub4dor.fifo"}, {.path = "/cache/https://a/b?sig=1"}}},
                  .output = {{"yes, interactive swordfish in /home/ada/runs"}}};
  remove_secrets(capture, secrets);
  EXPECT_EQ(capture.output[0].text, "yes, interactive <hidden> in /home/ada/runs");
  EXPECT_EQ(capture.job.command, (Words{"a.out", "-p<hidden>", "--token", "<hidden>"}));
  EXPECT_EQ(capture.waits.rows[0].path, "/data/<hidden>/<hidden>.fifo");
  EXPECT_EQ(capture.waits.rows[1].path, "/cache/https://a/b?<hidden>");
}

TEST(Secrets, AreFoundByTheirPlaceInAUrlALoginOrAMapping) {
  const std::map<std::string, std::string> cleaned{
      {"GET https://s3.example.org/b/in.h5?X-Amz-Signature=abc&x=1 failed",
       "GET https://s3.example.org/b/in.h5?<hidden> failed"},
      {"see https://a.example.org/#access=abc", "see https://a.example.org/#<hidden>"},
      {"using sv=2020&sig=abc%3D now", "using sv=2020&<hidden> now"},
      {"+ load --pwd=abc --db-pwd def", "+ load --pwd=<hidden> --db-pwd <hidden>"},
      {"+ curl -u ada:abc --user=bo:def -uca:ghi", "+ curl -u ada:<hidden> --user=bo:<hidden> -uca:<hidden>"},
      {"+ curl -sSu ada:abc --key=def --db-pw ghi", "+ curl -sSu ada:<hidden> --key=<hidden> --db-pw <hidden>"},
      {"authorization: bearer abc", "authorization: bearer <hidden>"},
      {"> Cookie: a=b; session=c", "> Cookie: <hidden>"},
      {"a password  = abc, DB_PASSWORD : def password:ghi",
       "a password  = <hidden>, DB_PASSWORD : <hidden> password:<hidden>"},
      {"  hf_token ....... abc", "  hf_token ....... <hidden>"},
      {"argv ['--password', 'abc', 'x']", "argv ['--password', <hidden>, 'x']"},
      {" 0: my_db=abc", " 0: my_db=<hidden>"},
      {"+ date -u +%FT%T; python -u train.py:main", "+ date -u +%FT%T; python -u train.py:main"},
      {"{'error': 'refused'}", "{'error': 'refused'}"},
      {"  'openib' is not on 'node1'", "  'openib' is not on 'node1'"},
      {"+ sshpass -p abc ssh -p 22 a", "+ sshpass -p <hidden> ssh -p 22 a"},
      {"+ docker run -u 1000:1000 a; python -u app.py", "+ docker run -u 1000:1000 a; python -u app.py"},
      {R"(environ({'SITE': 'a b', 'PATH': '/bin', 'db': "it's"}))",
       R"(environ({'SITE': '<hidden>', 'PATH': '/bin', 'db': "<hidden>"}))"},
      {R"({"HOME":"/a","USER":"b\"c","db":"cut sho)", R"({"HOME":"<hidden>","USER":"<hidden>","db":"<hidden>)"},
      {"[('SITE', 'a'), (b'HOME', b'/b')]", "[('SITE', '<hidden>'), (b'HOME', b'<hidden>')]"},
      {" 'db': 'a '", " 'db': '<hidden>'"},
      {"        'the rest of it',", "        '<hidden>',"},
      {R"({"level": "error", "msg": "no route"} why? ok)", R"({"level": "error", "msg": "no route"} why? ok)"},
  };
  for (const auto& [text, expected] : cleaned) {
    EXPECT_EQ(without_secrets(text), expected);
    EXPECT_EQ(without_secrets(expected), expected);
  }
  EXPECT_EQ(without_secrets(Words{"curl", "-u", "ada:a b"}), (Words{"curl", "-u", "ada:<hidden>"}));
}

}  // namespace
}  // namespace wireup
