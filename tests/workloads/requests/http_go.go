// An HTTP server that prints its port. /sleep takes 20 ms; /mutex sleeps, and /mutex-busy computes,
// for 5 ms with a mutex held; any other path answers at once.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"
)

const hold = 5 * time.Millisecond

var mutex sync.Mutex

func answer(writer http.ResponseWriter, request *http.Request) {
	switch request.URL.Path {
	case "/sleep":
		time.Sleep(20 * time.Millisecond)
	case "/mutex":
		mutex.Lock()
		time.Sleep(hold)
		mutex.Unlock()
	case "/mutex-busy":
		mutex.Lock()
		for start := time.Now(); time.Since(start) < hold; {
		}
		mutex.Unlock()
	}
	io.WriteString(writer, "ok\n")
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	log.Fatal(http.Serve(listener, http.HandlerFunc(answer)))
}
