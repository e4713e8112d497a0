// shop_go PORT: a net/http shop with one planted cause in each route.
package main

import (
	"io"
	"net/http"
	"os"
	"sync"
	"time"
)

var (
	ledger  sync.Mutex
	tickets = make(chan struct{}, 2)
	never   = make(chan struct{})
	client  = http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
)

func book(*http.Request) {
	ledger.Lock() // line: mutex
	defer ledger.Unlock()
	time.Sleep(5 * time.Millisecond) // line: held
}

func queue(*http.Request) {
	tickets <- struct{}{} // line: channel
	time.Sleep(5 * time.Millisecond)
	<-tickets
}

func await(request *http.Request) {
	select { // line: select
	case <-request.Context().Done():
	case <-time.After(20 * time.Millisecond):
	}
}

func nap(*http.Request) {
	time.Sleep(20 * time.Millisecond) // line: nap
}

func stock(request *http.Request) {
	reply, err := client.Get("http://127.0.0.1:" + request.URL.RawQuery + "/wait/20") // line: upstream
	if err == nil {
		io.Copy(io.Discard, reply.Body)
		reply.Body.Close()
	}
}

func forget(*http.Request) {
	<-never // line: hang
}

func housekeeping() {
	for range time.Tick(time.Second) {
	}
}

func main() {
	routes := map[string]func(*http.Request){
		"/quick": func(*http.Request) {}, "/mutex": book, "/channel": queue, "/select": await,
		"/nap": nap, "/upstream": stock, "/hang": forget,
	}
	for path, route := range routes {
		route := route
		http.HandleFunc(path, func(reply http.ResponseWriter, request *http.Request) {
			route(request)
			io.WriteString(reply, "ok")
		})
	}
	for i := 0; i < 20; i++ {
		go housekeeping()
	}
	http.ListenAndServe("127.0.0.1:"+os.Args[1], nil)
}
